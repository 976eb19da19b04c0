"""Some weights give an exponential rank throughout the family. See proofs/growth.md.

The base case is a *test*: a few weights that make a non-singular 2 x 2 matrix of a row bit and a column bit.
The step shows that one more layer multiplies tests, as seen through an affine function, the *gauge*.
"""

from itertools import product
from operator import mul
from typing import Any, NamedTuple

from ..core.chain import Chain, as_chain
from ..core.facts import ExponentialRank, Fact
from ..core.family import Stack, Stage
from ..core.graph import Net
from ..core.meter import spend
from ..core.reader import Number, flag, indices, integer, items, number, require
from ..core.weights import read_matrix

Vector = tuple[Number, ...]

BITS: list[Vector] = [(1, 0), (0, 1)]  # A patch shows template 0 or template 1.
PAIRS = list(product((0, 1), repeat=2))
MOST_BITS = 4096  # In any value.


class Gauge(NamedTuple):
    slope: Number
    offset: Number

    def __call__(self, value: Number) -> Number:
        return self.slope * value + self.offset


def replay(network: Net, evidence: Any) -> list[Fact]:
    net = as_chain(network)
    family = Stack(net, family=True)
    require(net.templates > 1, "one template gives a constant score")
    if "steps" in evidence:
        _tests_in_windows(net, family, evidence)
    elif "start" in evidence:
        _tests_in_sequence(net, family, evidence)
    else:
        fits = _head_compares(net, family) or _root_compares(net, family) or _kernel_tests(net, family)
        require(fits, "no layer compares two numbers, and no kernel tests pairs")
    return [ExponentialRank()]


def _tests_in_windows(net: Chain, family: Stack, evidence: Any) -> None:
    """Each window of one local layer is a test, and the layers above multiply them."""
    stages, layer = family.stages, len(items(evidence["carriers"]))
    require(family.has_tree and not family.recurrent, "the layers contain no tree, or do not slide")
    is_local = layer in family.inner and layer < (len(stages) - 2 if family.head is None else family.head)
    require(is_local, "the windows of the tests do not grow in number")
    above, steps = stages[layer + 1 :], items(evidence["steps"], len(stages) - layer - 1)
    gauges = [Gauge(*map(number, step["gauge"])) for step in steps]

    *tests, lone = (_unit(above[0], steps[0], window) for window in _windows(net, stages, evidence))
    _require_nonsingular([gauges[0](value) for value in tests])
    require(gauges[0](lone) != 0, "a window of one position hides the tests")

    values, unbounded = {*tests, lone}, flag(evidence["unbounded"])
    if unbounded:
        # Everything is affine in each non-negative argument, so two values stand for them all.
        require(min(values) >= 0 and net.activations_are("fixes_positives"), "a value may be rectified")
        require(
            all(s.pooling.has("multilinear") for s in stages if s.branches), "a pooling is not multilinear"
        )
        require(all(gauge.slope > 0 and gauge.offset == 1 for gauge in gauges), "pooling may turn negative")
        require(all(number(x) >= 0 for step in steps[1:] for x in step["row"]), "a weight is negative")
    for index, (stage, step, gauge) in enumerate(zip(above, steps, gauges)):
        if index:
            images = {value: _unit(stage, step, (value,)) for value in ({0, 1} if unbounded else values)}
            require(all(gauge(new) == gauges[index - 1](old) for old, new in images.items()), "a step fails")
            values = set(images.values())
        for a, b in product({0, 1} if unbounded else values, repeat=2) if stage.branches else ():
            [pooled] = _pooled(stage, (a,), (b,))
            require(gauge(pooled) == gauge(a) * gauge(b), "a pooling does not multiply the tests")
            require(unbounded or pooled in values, "a pooling makes a new value")
    require(family.head is not None or gauges[-1] == gauges[-2], "the last step cannot be repeated")


def _windows(net: Chain, stages: list[Stage], evidence: Any) -> list[Vector]:
    """The channels of a window for each pair of bits, and then those of a window of one position."""
    carried = BITS
    for stage, matrix in zip(stages, evidence["carriers"]):
        carried = [_layer(stage, matrix, vector) for vector in carried]
        if stage.branches:  # The other positions of a window get zero weights.
            silent = (stage.activation(0),) * len(matrix)
            passes = all(_pooled(stage, vector, silent) == vector for vector in carried)
            require(passes and not net.shared, "a window does not pass on its first position")
    stage = stages[len(evidence["carriers"])]
    require(not net.shared or evidence["first"] == evidence["others"], "the weights are shared")
    first, others = ([_layer(stage, evidence[key], x) for x in carried] for key in ("first", "others"))
    windows, fillers = (
        [_pooled(stage, first[x], others[y]) for x, y in PAIRS],
        indices(evidence["fillers"], 2, 2),
    )
    for (_, y), window in zip(PAIRS, windows):
        require(_pooled(stage, window, others[fillers[y]]) == window, "a longer window gives another test")
    return [*windows, first[integer(evidence["lone"], 0, 1)]]


def _tests_in_sequence(net: Chain, family: Stack, evidence: Any) -> None:
    """In a recurrence, each two copies of the cell multiply the state by a test. Other layers pass it on."""
    require(family.recurrent and not net.shared, "the network is no unshared recurrence")
    cell, start = family.stages[family.cell or 0], number(evidence["start"])
    gauge, [read] = Gauge(*map(number, evidence["gauge"])), read_matrix([evidence["read"]], 1, 2)

    def step(state: Number, bits: tuple[int, ...]) -> Number:
        channels: Vector = (state,)
        for (on_state, on_patch), bit in zip(items(evidence["layers"], 2), bits):
            channels = _pooled(cell, _layer(cell, on_state, channels), _layer(cell, on_patch, BITS[bit]))
        after: Number = sum(map(mul, read, channels))
        return after

    tests = [step(start, bits) for bits in PAIRS]
    _require_nonsingular([gauge(value) for value in tests])
    require(gauge(start) == 1, "the start is not neutral")
    states = {start, *tests}
    for state, (bits, test) in product(states, zip(PAIRS, tests)):
        after = step(state, bits)
        require(after in states and gauge(after) == gauge(state) * gauge(test), "a step does not multiply")
    for state, stage in product(states, set(family.stages)):
        passes = stage.activation(state) == state and _pooled(stage, (state,), (start,)) == (state,)
        require(passes, "a layer changes the state")


def _layer(stage: Stage, matrix: Any, vector: Vector) -> Vector:
    """The activations of one position. Each row of the matrix ends with its bias."""
    rows = read_matrix(items(matrix), integer(len(matrix), 1, min(stage.width, 2)), len(vector) + 1)
    require(stage.bias or not any(row[-1] for row in rows), "a layer has no bias")
    spend(100)
    values = tuple(stage.activation(sum(map(mul, row, [*vector, 1]))) for row in rows)
    sizes = (x.numerator.bit_length() + x.denominator.bit_length() for x in values)
    require(max(sizes) <= MOST_BITS, "a value is too long")
    return values


def _unit(stage: Stage, step: Any, vector: Vector) -> Number:
    return _layer(stage, [step["row"]], vector)[0]


def _pooled(stage: Stage, first: Vector, second: Vector) -> Vector:
    require(not stage.pooling.averaged, "an average depends on the size of its window")
    return tuple(stage.pooling(a, b) for a, b in zip(first, second, strict=True))


def _require_nonsingular(entries: list[Number]) -> None:
    require(entries[0] * entries[3] != entries[1] * entries[2], "the test is singular")


def _head_compares(net: Chain, family: Stack) -> bool:
    """Local layers keep bits alive, and a fully connected ReLU layer compares the numbers that they spell."""
    below, above = family.stages[: family.head], family.stages[family.head :]
    return (
        family.head is not None
        and family.geometry == "square"
        and above[0].reach == "full"
        and above[0].activation.has("kills_negatives")
        and net.activations_are("fixes_positives")
        and all(stage.kind in ("maximum", "additive") for stage in below)
        and all(stage.passes for stage in above)
    )


def _root_compares(net: Chain, family: Stack) -> bool:
    """Two channels of sums spell the numbers, and the last copy of the cell compares them."""
    if family.cell is None or not family.has_tree or family.kind != "additive" or net.shared:
        return False
    cell = family.stages[family.cell]
    return (
        cell.width > 1 and cell.activation.has("kills_negatives") and net.activations_are("fixes_positives")
    )


def _kernel_tests(net: Chain, family: Stack) -> bool:
    """The first kernel adds two neighbours, and products or maxima gather those sums."""
    gathers = family.kind in ("product", "maximum") and net.activations_are("fixes_positives")
    return family.has_tree and family.stages[0].wide and gathers
