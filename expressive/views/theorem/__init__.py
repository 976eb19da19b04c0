"""A result as a theorem with its proof. The words are written once, for LaTeX and for the terminal.

prose        sentences with formulas in them, and their plain text
latex        the same as LaTeX, with formulas that fit a narrow column
networks     some networks in words
notation     what the networks compute, and what the symbols stand for
induction    the cuts and routings of a tree
all_sizes    the proof of a claim for all sizes
finite       a counterexample, listed cases, and a certificate about one network
statements   the theorem of each kind of result
"""
