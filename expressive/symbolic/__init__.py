"""A network's decomposition with its weights as symbols: as text, as LaTeX and for SymPy."""
