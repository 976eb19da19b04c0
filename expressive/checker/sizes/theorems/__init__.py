"""What is true of every member of a family, in the names of the claim language. See proofs/facts.md.

A theorem speaks of one network, with the plain names M, r0, best_rank and so on. No hypothesis in its code
depends on the sizes. Where the theorem does, its fact says so in what is `given`.

    fact.py           a fact, with its reason
    hypotheses.py     the hypotheses that several theorems share
    cuts.py           the least cut, and the rank that it bounds
    last_layer.py     upper bounds on the rank, from the last pooling and from symmetry
    witnesses.py      lower bounds on the rank
    layered.py        the rank of recurrent, attention and graph networks
    dense.py          the rank of fully connected networks
    weights.py        the number of weights, and the dimension
    verdicts.py       universality and depth efficiency
    activated.py      all of those, after an output activation
    rival.py          the names that depend on the weights
    comparisons.py    a network against one that it contains
"""

from collections.abc import Iterator

from ..family import LayeredFamily
from ..terms import M, Term
from .activated import facts_after
from .cuts import facts_of_the_least_cut, rank_by_cuts, rank_by_the_first_layer
from .dense import rank_of_dense_layers
from .fact import BEST, DIMENSION, MINCUT, PARAMETERS, SHORTER, UNIVERSAL, CitedFact, Subject
from .hypotheses import is_dense
from .last_layer import rank_by_symmetry, rank_by_the_last_pooling
from .layered import layered_facts
from .verdicts import facts_of_universality
from .weights import facts_of_the_dimension, facts_of_the_parameters
from .witnesses import witnesses


def facts_of(name: Term, subject: Subject) -> Iterator[CitedFact]:
    """All that is known of a plain name that does not depend on the weights."""
    family = subject.family
    if name == BEST:
        yield CitedFact(BEST <= M**SHORTER, "rank", "The shorter side has that many inputs.")
        yield from rank_by_symmetry(family)
    if name == UNIVERSAL:
        yield CitedFact(UNIVERSAL <= 1, "grid", "It is true, which counts as 1, or false, which counts as 0.")

    if name == MINCUT:
        yield from facts_of_the_least_cut(subject)
    elif family.output_activation:
        yield from facts_after(family.output_activation, name, subject)
    elif name == BEST:
        yield from rank_by_the_last_pooling(family)
        yield from rank_by_cuts(subject)
        yield from witnesses(subject)
        yield from rank_by_the_first_layer(family)
        if is_dense(family):
            yield from rank_of_dense_layers(family)
        elif isinstance(family, LayeredFamily):
            yield from layered_facts(family, subject.widths)
    elif name == PARAMETERS:
        yield from facts_of_the_parameters(subject)
    elif name == DIMENSION:
        yield from facts_of_the_dimension(subject)
    elif name == UNIVERSAL:
        yield from facts_of_universality(family)
