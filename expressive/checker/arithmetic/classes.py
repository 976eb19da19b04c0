"""A site sees only some of the patches, so many inputs look alike to it. Those form one *class*.

input          0 1 2 3
patch 0        a a b b      2 classes
patch 1        a b a a      2 classes
site on both   0 1 2 2      3 classes
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..graph.partition import Rows
from ..meter import spend
from ..wiring.nodes import PADDING, Indices

_MOST_KEYS = 2**31  # Times a number of classes, so many still fit int64.


class Classes(NamedTuple):
    """Input k is in the class `labels[k]`, and the class c has the input `examples[c]`."""

    labels: Indices
    examples: Indices


def site_classes(reads: Sequence[Sequence[int]], patches: Rows, inputs: Indices) -> list[Classes]:
    """For each site, given the sites that it `reads`. `inputs[k]` has the templates of these patches."""
    spend(inputs.size // 4 + len(reads))
    all_alike = Classes(np.zeros(len(inputs), np.int64), np.zeros(1, np.int64))
    shown = dict(zip(patches, inputs.T))
    found: list[Classes] = []
    for site, sources in enumerate(reads):
        if site in shown:
            found.append(_classes(shown[site]))
        elif len(sources) == 1 and sources[0] != PADDING:
            found.append(found[sources[0]])
        else:
            found.append(_refined([found[source] for source in sources if source != PADDING], all_alike))
    return found


def _refined(partitions: list[Classes], all_alike: Classes) -> Classes:
    """The classes that tell apart whatever one of these partitions does."""
    finest = max(partitions, key=lambda each: len(each.examples), default=all_alike)
    others = [each for each in partitions if each is not finest and len(each.examples) > 1]
    if not others or len(finest.examples) == len(finest.labels):
        return finest
    spend(10 + (4 + len(others)) * len(finest.labels) // 16)
    keys, possible_keys = finest.labels, len(finest.examples)
    for other in others:
        if possible_keys > _MOST_KEYS:
            keys, possible_keys = _classes(keys).labels, len(keys)
        keys, possible_keys = keys * len(other.examples) + other.labels, possible_keys * len(other.examples)
    refined = _classes(keys)
    return refined if len(refined.examples) > len(finest.examples) else finest


def _classes(keys: Indices) -> Classes:
    """Inputs with equal keys are alike."""
    order = keys.argsort()
    in_order = keys[order]
    is_new = np.ones(len(keys), bool)
    is_new[1:] = in_order[1:] != in_order[:-1]
    return Classes(in_order[is_new].searchsorted(keys), order[is_new])
