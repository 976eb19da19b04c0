"""A site sees only some of the patches, so many inputs look alike to it. Those form one *class*.

input          0 1 2 3
patch 0        a a b b      2 classes
patch 1        a b a a      2 classes
site on both   0 1 2 2      3 classes
"""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..graph.partition import Rows
from ..meter import spend
from ..wiring.nodes import PADDING, Indices


class Classes(NamedTuple):
    """Input k is in the class `labels[k]`. Classes are numbered in the order of their `firsts` inputs."""

    labels: Indices
    firsts: Indices


def site_classes(reads: Sequence[Sequence[int]], patches: Rows, inputs: Indices) -> list[Classes]:
    """For each site, given the sites that it `reads`. `inputs[k]` has the templates of these patches."""
    spend(inputs.size + 2 * len(reads))
    all_alike = Classes(np.zeros(len(inputs), np.int64), np.zeros(1, np.int64))
    shown = dict(zip(patches, inputs.T.tolist()))
    found: list[Classes] = []
    for site, sources in enumerate(reads):
        if site in shown:
            found.append(_classes(shown[site]))
        else:
            found.append(_refined([found[source] for source in sources if source != PADDING], all_alike))
    return found


def _refined(partitions: list[Classes], all_alike: Classes) -> Classes:
    """The classes that tell apart whatever one of these partitions does."""
    varying = list({id(each): each for each in partitions if len(each.firsts) > 1}.values())
    finest = max(varying, key=lambda each: len(each.firsts), default=all_alike)
    if len(varying) <= 1 or len(finest.firsts) == len(finest.labels):
        return finest
    spend((2 + len(varying)) * len(finest.labels))
    return _classes(zip(*(each.labels.tolist() for each in varying)))


def _classes(keys: Iterable[Hashable]) -> Classes:
    """Inputs with equal keys are alike."""
    first_with: dict[Hashable, int] = {}
    leaders = [first_with.setdefault(key, place) for place, key in enumerate(keys)]
    firsts = np.array(list(first_with.values()))
    return Classes(firsts.searchsorted(leaders), firsts)
