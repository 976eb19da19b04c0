"""Weights that give a chosen grid tensor. On a chain, a construction returns a `Blueprint`, or None.

tree, splits    a tree from the root down, and one vertex of it
listing         a block of channels for each input whose score is unusual
views           shared kernels, with a channel for each thing that a kernel can see
search          drawn channels, in any small chain
indicators      recurrent and graph networks, and mixed trees
"""
