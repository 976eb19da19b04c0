"""Weights that compare the two sides as numbers: the searches for the rule `triangular`.

Each construction makes *plans*: a rank that it expects, and a way to write the evidence.

    tree          unshared trees
    shared_tree   shared trees, by counts under sums and by identities under maxima
    unshared      unshared kernels
    markers       shared kernels, under maxima or sums
    mirror        shared kernels under sums, where it loses no template to markers
    head          a chain with a fully connected layer, however few its channels
    meetings      a first pooling with small windows, as in a graph network
    recurrence    recurrent networks

`search` picks the best plan. `path` finds the way through a graph that most constructions follow, and `draft`
writes their weights. proofs/triangular.md defines digits, settings and the large number B.
"""
