"""Which tensors a network realizes, and which it cannot.

lookup, decoding, spanning      three ways to show that it realizes all
invariants, relations           what all its scores obey, so that it does not
realization, constructions      weights that give one tensor
narrow                          layers that are too narrow for that tensor
"""
