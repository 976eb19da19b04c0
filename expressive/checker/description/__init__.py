"""What a description means: its keys, their defaults, and the architecture that they name.

description     the keys as they were said, and resolved
keys, forms     the table of keys, and how their values are read
architecture    what all kinds of network do with the keys. Each kind is in architectures/
layers, trees   the sizes of hidden layers, and pooling trees
"""
