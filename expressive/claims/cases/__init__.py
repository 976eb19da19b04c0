"""The networks and partitions that a claim is about.

    ranges         the syntax of 2..4, 2.. and 4|8
    architectures  one choice of every key but the widths, and the networks that it makes
    listed         all cases of ranges that end
    families       ranges without an end
    members        the cases of families, their order, and lists of the small ones
    ladder         members that reach far, in long steps
    variants       the network of a name such as best_rank(kernel=3)

Every network here is made of the keys that the user gave, and never of resolved ones. So it is the network
that typing those keys gives, and each default follows the keys that it depends on.
"""
