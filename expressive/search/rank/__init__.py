"""Searches for bounds on the rank of a matricization. A file named after a rule finds that rule's evidence.

The largest rank. `strategies` runs these in order of cost.
    cut, counting, monomials              upper bounds, from the wiring
    routing, boolean_gates                weights that lead indices through a tree
    assembly, tree_parts                  the same with generic weights, and minors in small parts
    comparing                             weights that compare the two sides as numbers
    tiles                                 many copies of a small gadget, whose ranks multiply
    trials                                minors of random weights
    floor, live_weights                   a minor on a few patches and channels, in any network
    closed_forms                          recurrent and attention networks
    restriction, hybrid, shifted_tree     the bounds of a network that this one contains
    limit, activated                      those of one with other activations

The rank of something given.
    given_weights, minor, span            a minor from below, and relations from above
    drawn_weights                         many random weights at once
    given_tensor, real_minors, rank_box   a tensor, real inputs, and a box of weights
"""
