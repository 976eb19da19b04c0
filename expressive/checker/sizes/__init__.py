"""Proofs that a claim holds at all sizes at once. See proofs/all_sizes.md.

A claim such as `rank == min(r0, M)**(N/2)` is about a *family*: networks that differ only in their sizes.
No member can stand for the others, so the sizes stay symbols. Begin with claim.py, which ties the rest
together.

What the proof is about
    family.py         families of pooling trees, and of recurrent, attention and graph networks
    members.py        the parts of a family: a few small sizes, and then arithmetic progressions
    widths.py         the symbols for the layers' widths
    variants.py       the networks of a name with changed keys

Bounds on the rank of a tree
    recurrence.py     the tree of member n + 1, from that of member n
    bounds.py         the cost of a cut and the rank of a routing, from the patches up to the root
    induction.py      closed forms for those, which are checked by induction on n

Facts
    theorems/         what is true of every member of a family
    knowledge.py      the meaning of each name in a claim, and all facts about those names

Arithmetic, which knows nothing of networks
    terms.py          formulas as trees, and their text
    equalities.py     symbols that are equal
    polynomials.py    their normal form
    inequalities.py   the proof that the facts contradict the negation of the claim
"""
