"""The terminal, figures, the report and the explorer.

words, typeset   numbers, networks and formulas as people read them
summary          a result as rows of words, for a terminal or a page. `summaries/` words each result
theorem          a result as a theorem with its proof, in LaTeX, and a proof for all sizes as text
subject          what a figure or a tab is about. `plots/` draws the figures, and `explorer/` has the tabs
tree_layout      what the picture of a tree shows, and `layer_map` that of any other network
family_sizes     the networks of the growth figure
interpolation    the ranks between a counterexample's easy and hard weights
report           an analysis as one HTML file
survey_file      the file in which a survey is saved
"""
