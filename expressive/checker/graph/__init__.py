"""The graph that every description becomes, and what is read off it.

graph, fold            the graph, and the one walk over it
views, family, cuts    it as a chain or a tree, a chain on ever more patches, and a tree's least cut
weights, templates     the numbers that it runs on
short_weights          which weights `weight_bits` allows
levels                 how many values a channel can take under such weights
partition              the patches that are the rows of a matricization
"""
