"""Weights of 2 bits, against all of them.

Random tiny networks with `weight_bits` 2 and at most 6 entries in their hidden matrices. Every choice of
those is run by the tests' own forward pass, with a random output map, and with three random choices of any
biases. No rank may pass the upper bound. The lower bound must be reached by one of them, or by its witness,
whose weights must be short. A wrong bracket stops the run.
"""

import os
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

NETWORKS = int(os.environ.get("NETWORKS", 300))
FIRST_SEED = 1000  # The tests draw from below this.
MOST_WEIGHTS = 6


def rows() -> Iterator[dict[str, str]]:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    import short

    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for seed in range(FIRST_SEED, FIRST_SEED + NETWORKS):
        net, patches = short.tiny_network(seed, MOST_WEIGHTS)
        largest = short.largest_rank(net, patches, random.Random(seed))
        found = short.judged_bracket(net, patches, largest)
        tallies[str(net["pooling"])].update(
            networks=1,
            choices=4 ** short.count_short(net),
            lower=int(found.lower >= largest),
            upper=int(found.upper == max(largest, found.lower)),
        )
    for pooling, tally in [*sorted(tallies.items()), ("all", sum(tallies.values(), Counter()))]:
        yield {
            "pooling": pooling,
            "networks": f"{tally['networks']:,}",
            "choices of weights": f"{tally['choices']:,}",
            "lower bound is the largest rank seen": f"{tally['lower']:,}",
            "upper bound is reached": f"{tally['upper']:,}",
        }
