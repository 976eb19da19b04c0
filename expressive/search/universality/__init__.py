"""Which tensors a network realizes, and which it cannot.

lookup, recovery, spanning      three ways to show that it realizes all
invariants, relations           what all its scores obey, so that it does not
realization, constructions      weights that give one tensor
drawn                           drawn weights, for any small graph
narrow                          layers that are too narrow for that tensor
"""
