"""A network's decomposition with its weights as symbols: as text, as LaTeX and for SymPy.

symbols   the letters that all formulas share
notation  a formula, and how its operators are printed
chains    the formulas of a tree or another chain of layers
kinds     the few equations of a recurrent, attention or graph network
tables    those of a named cell, or of a layer list that reads the position before
nodes     the formulas of any other graph
entries   single scores, written out in named weights
"""
