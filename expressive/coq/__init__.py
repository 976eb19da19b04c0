"""Certificates as Coq theorems, and the list of what Coq has checked. `library` is proofs/coq.

script, statements    the script, and the claims in it
tree, witnesses       a network, a minor and a box as Coq terms
reach                 the bounds that the library will find
coverage              which rules and claims the library proves
"""
