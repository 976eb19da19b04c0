"""The fast arithmetic that searches use. Nothing here is trusted: a rule confirms what it finds.

modular, kernel, primes             ranks modulo a prime of 21 bits
entries, compress, root             a matricization: by running any network, or by compressing a tree
batch, batch_blocks, steps          a tree's ranks for many weights, in code that `compiling` compiles
wide, sketch                        their ranks modulo a prime of 50 bits
relations, rational, rank_one       exact linear algebra
floats, float_matrix, unbounded     floating point
sampling, distributions             random weights
polynomial, cost, background_cost   how large a score is, and what work is affordable
"""
