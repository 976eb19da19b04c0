"""The search over weights, for a claim that names `rank` or `shallow_channels`.

search  offers sets of weights with proved bounds on the two names, from cheap to costly
points  has the weights that are worth trying, and shrinks them
boxes   grows a box of positive volume around a point
"""
