"""The one forward pass, the arithmetics that it runs in, and exact work on matrices.

forward        runs a network in any `arithmetic`, once for each of the `classes` of inputs at a site
scaled         exact numbers, as integers over one denominator
residues       integers modulo a prime
enclosures     residues that can be compared
balls          real numbers, also past a smooth activation

score_matrix   the scores at some rows and columns, in those arithmetics
background     the same where few patches are free: only the `live_channels`, in `batches` of distinct sites
gradients      their derivatives in the weights
compression    the rows and columns that matter, on the way up a tree
matrices       whether a matrix is singular
relations      how its lines depend on one another
"""
