"""Evidence that no search wrote, for every rule: all that there is, or some at random.

Nothing here asks whether a rule fits the network. Most items are wrong, and the rule must refuse them.
Each function takes a `Subject` and a few partitions, and yields items.
"""

import json
from pathlib import Path

from expressive import Network

from .. import adapter
from . import comparing, counts, depth, matrices, nesting, trees, universality

MAKERS = [
    maker
    for module in (comparing, counts, depth, matrices, nesting, trees, universality)
    for maker in module.MAKERS
]


def close_calls():
    """Networks with one item each, on which a rule that lacks a hypothesis, or miscounts, gives a false fact.

    Each was found by planting such a fault. Random evidence seldom comes so close.
    They are stored in version 2 of the format, so they also pass through the migration.
    """
    lines = (Path(__file__).parents[1] / "close_calls.jsonl").read_text(encoding="utf-8").splitlines()
    calls = (adapter.from_version_2(call["network"], call["item"]) for call in map(json.loads, lines))
    return [(Network(**network), item) for network, item in filter(None, calls)]


def items(subject, partitions, relatives):
    """`relatives` are networks on the same inputs."""
    for maker in MAKERS:
        yield from maker(subject, partitions)
    for other in relatives:
        yield from nesting.maps_of_weights(subject, partitions, other)
