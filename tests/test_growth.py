"""Whatever base case and step the checker accepts, a network built from them has an exponential rank."""

from fractions import Fraction

import brute
import mutation
import pytest

import expressive
from expressive import Network

SLIDING = {
    "matching, product": {"pooling": "product", "channels": 2, "shared": True},
    "matching, max": {"pooling": "max", "channels": 2, "shared": True},
    "difference": {"pooling": "max", "channels": [1, 2, 1]},
    "flip, product": {"pooling": "product", "channels": 1, "bias": True, "shared": True},
    "flip, max": {"pooling": "max", "channels": 1, "bias": True, "shared": True},
    "leak": {"pooling": "max", "channels": 1, "activation": "max(z, z/10)", "shared": True},
    "shift": {"pooling": ["a + b + a*b", "a + b + 3*a*b", "a + b + a*b/2"], "channels": 1, "shared": True},
}


def accepted(net):
    """The network's tests, and each altered copy that still proves its verdict."""
    certificate = expressive.depth_efficiency(net).certificate()
    assert expressive.check(certificate).valid
    place = [item["rule"] for item in certificate["evidence"]].index("family")
    changed = mutation.survivors_at(certificate, ("evidence", place, "tests"))
    return [each["evidence"][place]["tests"] for each in (certificate, *changed)]


def padded(matrix, height, width, bias):
    """The evidence's rows, which end with a bias, as a matrix of the network."""
    rows = [[*row[:-1], *[0] * (width + 1 - len(row)), *row[-1:] * bias] for row in matrix]
    return rows + [[0] * (width + bias)] * (height - len(rows))


@pytest.mark.parametrize("name", SLIDING)
def test_tests_in_windows(name):
    net = Network(patches=8, templates=2, **SLIDING[name])
    for growth in accepted(net):
        pairs = [(matrix, matrix if net.shared else []) for matrix in growth["carriers"]]
        pairs += [(growth["first"], growth["others"]), *(([step["row"]],) * 2 for step in growth["steps"])]
        layers = []
        for index, (pair, height, width) in enumerate(zip(pairs, net.channels, (2, *net.channels))):
            matrices = [padded(matrix, height, width, net.layers[0].bias) for matrix in pair]
            layers.append(matrices[:1] if net.shared else matrices * (4 >> index))
        output = padded([[1, 0]], 1, net.channels[-1], net.output_bias)[0]
        rows = range(0, 8, 2 << len(growth["carriers"]))
        assert brute.rank(net, {"layers": layers, "output": output}, rows) >= 2 ** len(rows) - 1, growth


@pytest.mark.parametrize("pooling", ["product", "max", "min(a, b)"])
def test_tests_in_sequence(pooling):
    net = Network(patches=8, templates=2, channels=2, geometry="recurrent", pooling=pooling)
    for growth in accepted(net):
        (on_state, on_row), second = growth["layers"]
        start = padded([[growth["start"]] * 2 + [0]], 2, 2, False)
        layers, read = [[start, start]], [1, 0]
        for _ in range(3):
            composed = [[str(Fraction(row[0]) * Fraction(x)) for x in read] for row in on_state]
            layers += [[composed, padded(on_row, 2, 2, False)], [padded(m, 2, 2, False) for m in second]]
            read = growth["read"]
        assert brute.rank(net, {"layers": layers, "output": read}, [2, 4, 6]) >= 2**3 - 1, growth
