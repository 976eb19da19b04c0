"""The weights that compare two numbers reach the rank that is claimed for them, at middle sizes.

On small networks a random minor nearly always does as well. Each network here is named for the search that
gives its best bound, which is lower without that search.
"""

import random
from itertools import product
from math import prod

import brute
import mutation
import numpy as np
import pytest
from rules import adapter

import expressive
from expressive import Network

WHOLE_SIDE, SAMPLE_SIDE = 81, 24


def keys_of(patches, templates, channels, pooling, **keys):
    return {"patches": patches, "templates": templates, "channels": channels, "pooling": pooling, **keys}


def shared(*sizes, **keys):
    return keys_of(*sizes, shared=True, **keys)


def with_head(patches, templates):
    return shared(patches, templates, 1, ["max", "none", "none"], kernel=[3, "full", 1], padding="valid")


def pairs(vertices):
    edges = [[vertex, vertex + 1] for vertex in range(0, vertices, 2)]
    return keys_of(vertices, 3, 4, "max", kind="gnn", edges=edges, layers=2)


# The search, the network, the rows, and the rank that it reaches.
CASES = [
    ("tree", keys_of(24, 2, 4, "max"), "left-right", 4096),
    ("tree", keys_of(16, 2, 4, "sum"), [0, 1, 4, 5, 8, 9], 19),
    ("unshared", keys_of("4x4", 3, 4, "max", kernel=2), "left-right", 6561),
    ("unshared", keys_of("8x8", 2, 2, "average", kernel=3), "left-right", 2**32),
    ("markers", shared("4x16", 3, 8, "max", kernel=3), "left-right", 2**21),
    ("markers", shared("4x4", 5, 6, "sum", kernel=2, padding="valid"), "top-bottom", 4096),
    ("mirror", shared("8x8", 2, 4, "average", kernel=3), "left-right", 2**32),
    ("mirror", shared("4x4", 4, 3, "sum", kernel=5, stride=2, activation="abs(z)"), "left-right", 2**16),
    ("head", with_head(64, 3), "left-right", 3**15 - 1),
    ("head", with_head(32, 2), "left-right", 127),
    ("identities", shared(32, 5, 8, "max"), "left-right", 6912),
    ("identities", shared(64, 3, 8, "max"), "left-right", 78400),
    ("counts", shared(18, 3, 2, "sum"), "left-right", 28),
    ("counts", shared(32, 2, [2, 4, 5, 2], "average", window=3), "left-right", 11),
    ("meetings", pairs(32), "even-odd", 2**16 - 1),
    ("meetings", pairs(16), "even-odd", 255),
    ("recurrence", keys_of(20, 2, 6, "max", kind="rnn"), "left-right", 511),
    ("recurrence", keys_of(16, 3, 6, "sum", kind="rnn", layers=2), "even-odd", 6560),
]


def inputs(background, digits, choices):
    """For each choice of a row setting in every digit, and each such choice for the columns, one input."""
    for row, column in product(choices, repeat=2):
        changes = {}
        for (row_settings, column_settings), i, j in zip(digits, row, column):
            changes |= row_settings[i] | column_settings[j]
        yield [changes.get(patch, template) for patch, template in enumerate(background)]


def neighbours(counts):
    """Choices that each differ from the last in one digit, since close numbers are the hardest to compare."""
    rng = random.Random(0)
    choice, choices = [rng.randrange(count) for count in counts], set()
    while len(choices) < SAMPLE_SIDE:
        digit = rng.randrange(len(counts))
        choice[digit] = rng.randrange(counts[digit])
        choices.add(tuple(choice))
    return sorted(choices)


@pytest.mark.long
@pytest.mark.parametrize(("search", "keys", "rows", "least"), CASES, ids=[case[0] for case in CASES])
def test_the_witness_reaches_the_claimed_rank(search, keys, rows, least):
    net = Network(**keys)
    found = expressive.rank(net, rows)
    assert found.lower >= least
    [item] = filter(adapter.is_comparison, mutation.parts(found.certificate()))
    background, digits = adapter.compared_digits(item)
    for row_settings, column_settings in digits:
        assert all(set(setting) <= set(found.rows) for setting in row_settings)
        assert all(set(setting).isdisjoint(found.rows) for setting in column_settings)

    counts = [len(row_settings) for row_settings, _ in digits]
    if prod(counts) <= WHOLE_SIDE:
        choices, claimed = list(product(*map(range, counts))), found.lower
    else:
        # All these are one comparison. Its matrix is triangular in some order, so each principal part is too.
        assert prod(counts) - 1 <= found.lower <= prod(counts)
        choices = neighbours(counts)
        claimed = len(choices) - 1
    scores = brute.scores(net, adapter.witness(net, found.rows), list(inputs(background, digits, choices)))
    assert brute.matrix_rank(np.reshape(scores, (len(choices), -1))) >= claimed
