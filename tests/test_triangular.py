"""Weights that compare two numbers: every search against the checker, and the checker against brute force."""

import gc
import random
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise, product
from math import log2

import brute
import numpy as np
import pytest
from mutation import mutants

import expressive
from expressive import Network
from expressive.analysis.encoding import encode
from expressive.checker.errors import ExpressiveError, Rejected, TooLarge
from expressive.checker.facts import RankAtLeast
from expressive.checker.graph.graph import build
from expressive.checker.meter import Meter, metered
from expressive.checker.proof import derive
from expressive.checker.reader import Context, read_facts
from expressive.checker.rules.table import RULES
from expressive.checker.rules.triangular import Digit, DigitSide, Triangular, WeightTerm, polynomials
from expressive.search.rank.comparing.draft import LARGE_BASE, NotEnoughChannels
from expressive.search.rank.comparing.search import plans, weights_at
from expressive.search.rank.strategies import constructed_lower


def derived(net, evidence):
    [fact] = derive(build(net), evidence).of(RankAtLeast)
    return fact.rank


def rank_on_digits(net, evidence, base):
    """The rank of the submatrix that the digits span, by a plain forward pass."""

    def inputs(side):
        choices = [[(), *evidence.alphabets[digit[side][1]]] for digit in evidence.digits]
        for chosen in product(*choices):
            pairs = zip(evidence.digits, chosen)
            yield {digit[side][0][place]: template for digit, changes in pairs for place, template in changes}

    rows, columns = list(inputs(0)), list(inputs(1))
    grid = [[(x | y).get(*pair) for pair in enumerate(evidence.background)] for x in rows for y in columns]
    scores = brute.scores(net, weights_at(build(net), evidence, base), np.array(grid))
    return brute.matrix_rank(np.reshape(scores, (len(rows), -1)))


def attained(net, rows, most=32):
    """The best rank that the checker accepts of each search. Brute force confirms each."""
    found = Counter()
    for plan in plans(build(net), rows):
        with suppress(*(() if plan.is_certain else (NotEnoughChannels, Rejected))):
            evidence = plan.write()
            rank = derived(net, evidence)
            assert rank >= plan.rank or not plan.is_certain
            name = plan.write.func.__module__.rpartition(".")[2]
            if (
                rank > found[name]
                and np.prod([len(evidence.alphabets[d[0][1]]) + 1.0 for d in evidence.digits]) <= most
            ):
                assert rank_on_digits(net, evidence, plan.base) >= rank
                found[name] = rank
    return found


def left_half(net):
    return tuple(patch for patch in range(net.size) if patch % net.shape[-1] < net.shape[-1] // 2)


def comparing_network(rng):
    net = brute.random_network(rng, templates=rng.choice([2, 2, 3]), shared=False, pooling="max")
    poolings = rng.choice([["max"], ["average"], ["max", "sum", "average"]])
    activations = rng.choice([["relu"], ["relu", "linear", "max(z, z/10)"]])
    layers = len(net.layers)
    return net.replace(
        pooling=rng.choices(poolings, k=layers),
        activation=rng.choices(activations, k=layers),
        bias=rng.random() < 0.2,
    )


def headed_network(rng):
    while True:
        keys = {"templates": rng.choice([2, 2, 3]), "channels": 2, "shared": rng.random() < 0.5}
        keys["patches"] = rng.choice([5, 6] if keys["templates"] == 3 else [7, 8, 9, [3, 3], [2, 4]])
        keys["kernel"] = [rng.choice([1, 2, 3]), "full", 1]
        keys["pooling"] = [rng.choice(["max", "average", "none"]), "none", "none"]
        keys["padding"], keys["pool_stride"] = rng.choice(["same", "valid", 1]), rng.choice([1, 2])
        keys["stride"], keys["bias"] = rng.choice([1, 1, 2]), rng.random() < 0.3
        try:
            return Network(**keys)
        except expressive.ExpressiveError:
            continue


@pytest.mark.parametrize("seed", range(100))
def test_the_comparisons_of_a_tree_attain_their_rank(seed):
    rng = random.Random(seed)
    net = comparing_network(rng)
    assert attained(net, tuple(brute.random_rows(rng, net)))["tree"] >= 1


def test_tests_under_a_maximum_multiply():
    net = Network(patches=12, templates=2, channels=[1, 2, 1], window=[2, 2, 3], pooling="max")
    assert attained(net, tuple(patch for patch in range(12) if patch % 4 < 2))["tree"] == 7


def test_every_search_attains_its_rank_under_a_head():
    best = Counter()
    for seed in range(25):
        rng = random.Random(seed)
        net = headed_network(rng)
        best |= attained(net, tuple(sorted(rng.sample(range(net.size), net.size // 2))), most=16)
    assert min(best[name] for name in ("head", "unshared", "markers", "mirror")) >= 7


RESIDUAL = [
    {"name": "stem", "kernel": 1},
    {"kernel": 3, "stride": 1},
    {"name": "branch", "kernel": 1, "activation": "linear"},
    {"from": ["stem", "branch"], "join": "sum", "kernel": "none", "pooling": "average", "window": "global"},
]
CONV = {"shared": True, "channels": 8, "kernel": 3, "pooling": "max", "templates": 3}
EXAMPLES = [
    ("markers", 4, CONV | {"patches": "2x4"}, None),
    ("markers", 16, CONV | {"patches": "4x4"}, (1, 4, 5, 9, 12, 13)),
    ("markers", 8, CONV | {"patches": "4x4", "pooling": "average"}, (0, 1, 4, 5)),
    ("markers", 4, CONV | {"patches": "4x8", "templates": 2}, None),
    ("markers", 2, CONV | {"patches": 6, "layer": RESIDUAL, "pooling": None, "bias": True}, None),
    ("mirror", 16, CONV | {"patches": 8, "pooling": "average", "templates": 2}, None),
    (
        "mirror",
        15,
        CONV | {"patches": "2x4", "pooling": "sum", "templates": 2, "activation": "max(z, z/9)"},
        None,
    ),
    ("unshared", 27, CONV | {"patches": 6, "shared": False, "channels": 2}, (0, 3, 4)),
    ("shared_tree", 8, CONV | {"patches": 8, "pooling": "average", "kernel": 1}, (0, 2, 4, 6)),
    ("shared_tree", 16, CONV | {"patches": 16, "kernel": 1}, None),
    (
        "meetings",
        7,
        {"kind": "gnn", "edges": "0-1,2-3,4-5", "templates": 3, "channels": 3, "layers": 2},
        (0, 2, 4),
    ),
    ("recurrence", 7, {"kind": "rnn", "patches": 7, "templates": 2, "channels": 4, "layers": 1}, None),
    ("recurrence", 26, {"kind": "rnn", "patches": 6, "templates": 3, "channels": 3, "layers": 3}, None),
    (
        "recurrence",
        7,
        {"kind": "rnn", "patches": 7, "templates": 2, "channels": 3, "layers": 1, "shared": False},
        (0, 1, 4),
    ),
]


@pytest.mark.parametrize(("search", "least", "keys", "rows"), EXAMPLES)
def test_each_search_attains_its_rank(search, least, keys, rows):
    net = Network(**{"pooling": "max"} | keys)
    is_counting = search == "shared_tree" and keys["pooling"] == "average"
    assert attained(net, rows or left_half(net), most=27 if is_counting else 32)[search] >= least


@pytest.mark.parametrize("example", [0, 5, 8, 10])
def test_whatever_the_rule_derives_from_changed_evidence_is_true(example):
    _, _, keys, rows = EXAMPLES[example]
    net = Network(**{"pooling": "max"} | keys | ({"patches": 4} if example in (5, 8) else {}))
    rows = tuple(patch for patch in rows or left_half(net) if patch < net.size)
    evidence, accepted = encode(max(plans(build(net), rows), key=lambda plan: plan.rank).write()), 0
    for mutant in mutants(evidence, most=150):
        with suppress(Rejected, ExpressiveError):
            facts = read_facts({"network": net.describe(), "evidence": [mutant]}, Context(RULES, {}))
            [changed], [fact] = facts.evidence, facts.of(RankAtLeast)
            assert rank_on_digits(net, changed, LARGE_BASE) >= fact.rank
            accepted += 1
    assert accepted > 10


def test_an_ordinary_convolutional_network_has_a_huge_rank():
    net = Network(patches="32x32", templates=3, channels=16, kernel=3, pooling="max", shared=True)
    found = expressive.rank(net, "left-right")
    assert found.lower >= 2**300 and found.witness_bits > 300 and expressive.check(found).valid
    assert log2(constructed_lower(build(net.replace(kernel=1)), left_half(net)).value) > 50
    assert constructed_lower(build(net.replace(shared=False)), left_half(net)).value == 3**512


def test_many_small_comparisons_are_not_said_to_need_long_numbers():
    net = Network(patches=280, templates=2, channels=[1, 2, 1], window=[2, 2, 70], pooling="max")
    found = constructed_lower(build(net), tuple(patch for patch in range(280) if patch % 4 < 2))
    assert found.value == 2**70 - 1 and "bits" not in found.reason


def random_comparisons(rng):
    """Evidence that no search writes: units that nearly compare, under layers of arbitrary weights."""
    pairs, templates, width = *rng.choice([(1, 3), (2, 2), (2, 3), (3, 2)]), rng.choice([2, 3])
    tables = [
        {"name": "first", "kernel": "full"},
        {"name": "second"},
        {"from": ["first", "second"], "join": rng.choice(["max", "sum", "concat"]), "kernel": "none"},
        {},
    ]
    activations = ["relu", "relu", "relu", "max(z, z/10)", "abs(z)", "linear"]
    layers = [table | {"activation": rng.choice(activations)} for table in tables[: rng.randint(1, 4)]]
    keys = {"channels": width, "shared": True, "bias": True, "output_bias": True}
    net, first = Network(patches=2 * pairs, templates=templates, layer=layers, **keys), []
    for k in range(pairs):
        for unit in {rng.randrange(width) for _ in range(rng.choice([1, 1, 1, 2]))}:
            for d in range(1, templates):
                factor, power = rng.choice([(d, k + 1), (d, k + 1), (-d, k + 1), (1, k + 3 * d), (1, 1)])
                first += [WeightTerm(None, unit, k * templates + d, factor, power)]
                first += [WeightTerm(None, unit, (pairs + k) * templates + d, -factor, power)]
    for unit in rng.sample(range(width), rng.randrange(width)):
        first.append(
            WeightTerm(None, unit, net.size * templates, rng.choice([1, -1]), rng.choice([0, 0, 1, 9]))
        )
    later = [
        [
            WeightTerm(None, out, column, rng.choice([1, -1, -1, 2]), rng.choice([0, 0, 0, 1, -1, 2, 5]))
            for out, column in np.ndindex(slot.shape(0))
            if rng.random() < 0.6
        ]
        for slot in build(net).slots[1:]
    ]
    alphabet = [[(0, d)] for d in range(1, templates)]
    digits = [Digit(DigitSide((k,), 0), DigitSide((pairs + k,), 0)) for k in range(pairs)]
    return net, Triangular(tuple(range(pairs)), [first, *later], [0] * net.size, [alphabet], digits)


def test_whatever_the_rule_derives_from_random_evidence_is_true():
    rng, ranks = random.Random(0), set()
    for _ in range(400):
        net, evidence = random_comparisons(rng)
        with suppress(Rejected):
            ranks.add(rank := derived(net, evidence))
            assert rank < 3 or rank_on_digits(net, evidence, 2**40) >= rank
    assert ranks >= {3, 4, 7, 8}


def test_polynomials_add_multiply_and_order_as_their_values_do():
    rng, base = random.Random(0), Fraction(10**6)

    def drawn():
        terms = [
            (rng.choice([1, -1, 2, Fraction(-1, 2)]), rng.randint(-2, 2)) for _ in range(rng.randrange(4))
        ]
        products = [(polynomials.ONE, polynomials.monomial(*term)) for term in terms]
        return polynomials.sum_of_products(products), sum(c * base**power for c, power in terms)

    found = []
    for _ in range(300):
        (p, x), (q, y) = drawn(), drawn()
        found += [(polynomials.plus(p, q), x + y), (polynomials.minus(p, q), x - y)]
        found += [(polynomials.sum_of_products([(p, q)]), x * y), (polynomials.negated(p), -x)]
    found.sort()
    for (p, x), (q, y) in pairwise(found):
        assert x <= y and (p == q) == (x == y) and polynomials.sign(p) == np.sign(x)


# Two row patches and two column patches, which show 0, 1 or 2. Patch k makes a digit with patch k + 2.
DIGITS = tuple(Digit(DigitSide((k,), 0), DigitSide((k + 2,), 0)) for k in range(2))
COUNTING = (((0, 1),), ((0, 2),))


def two_layers(first, second=({0: 1},), activation="relu", score=None, settings=3):
    """Each unit maps what it reads to a weight: a number, or a coefficient and a power. None is the bias.

    A unit of the first layer reads pairs of a patch and a template.
    """
    channels = [len(first), len(second)]
    keys = {"kernel": ["full", 1], "pooling": "none", "bias": True, "output_bias": True}
    net = Network(patches=4, templates=3, channels=channels, activation=[activation, "relu"], **keys)
    first = [{read and 3 * read[0] + read[1]: weight for read, weight in unit.items()} for unit in first]
    weights = [
        [
            WeightTerm(
                None, out, bias if read is None else read, *(weight if type(weight) is tuple else (weight, 0))
            )
            for out, unit in enumerate(units)
            for read, weight in unit.items()
        ]
        for units, bias in zip((first, second, [score or {0: 1}]), (12, *channels))
    ]
    return net, Triangular((0, 1), weights, (0,) * 4, (COUNTING[: settings - 1],), DIGITS)


def difference(digit, power=1, values=(1, 2)):
    rows = {(digit, d): (value, power) for d, value in enumerate(values, 1)}
    return rows | {(digit + 2, d): (-value, power) for d, value in enumerate(values, 1)}


BOTH = [difference(0), difference(1)]
SHIFTED = [unit | {None: 1} for unit in BOTH]
# With the rank that the rule derives, or None if it must refuse. Most are one step from a larger rank.
NEAR_MISSES = {
    "two digits": (8, two_layers([difference(0) | difference(1, 2)])),
    "a positive offset": (9, two_layers([difference(0) | difference(1, 2) | {None: 1}])),
    "two digits with one power": (None, two_layers([difference(0) | difference(1)])),
    "a value twice": (None, two_layers([difference(0, values=(1, 1))])),
    "sides that differ": (None, two_layers([difference(0) | {(2, 2): (-1, 1)}])),
    "a digit with one side": (None, two_layers([difference(0) | {(3, 1): (1, 2)}])),
    "an offset as large as a step": (None, two_layers([difference(0) | {None: (-1, 1)}])),
    "a sum": (4, two_layers(BOTH, [{0: 1, 1: 1}])),
    "a digit twice": (None, two_layers([difference(0), difference(0, 2)], [{0: 1, 1: 1}])),
    "two offsets": (4, two_layers(SHIFTED, [{0: 1, 1: 1}])),
    "an offset and a constant": (2, two_layers([difference(0) | {None: 1}], score={0: 1, None: -1})),
    "a large constant": (3, two_layers([difference(0)], score={0: 1, None: (1, 2)})),
    "a constant of the same order": (2, two_layers([difference(0)], score={0: 1, None: (-2, 1)})),
    "an alarm": (9, two_layers(BOTH, [{0: -1, 1: -1, None: 1}], score={0: 1, None: (1, 1)})),
    "too weak for an alarm": (None, two_layers(BOTH, [{0: -1, 1: -1, None: (3, 1)}])),
    "an offset under an alarm": (None, two_layers(SHIFTED, [{0: -1, 1: -1, None: 1}])),
    "a constant below the determinant": (
        8,
        two_layers([difference(0) | difference(1, 2)], score={0: 1, None: (1, 3)}),
    ),
    "the larger of two bits": (3, two_layers(BOTH, [{0: 1, 1: -1}, {1: 1}], score={0: 1, 1: 1}, settings=2)),
    "unequal bits": (None, two_layers(BOTH, [{0: 1, 1: -2}, {1: 1}], score={0: 1, 1: 2}, settings=2)),
    "bits too weak for an alarm": (None, two_layers(BOTH, [{0: -2, 1: -2, None: (3, 1)}], settings=2)),
    "bits with offsets": (None, two_layers(SHIFTED, [{0: -1, 1: -1, None: 1}], settings=2)),
    "a kink inside a comparison": (
        None,
        two_layers([difference(0), {(1, 1): 1, (1, 2): 2}, {(3, 1): 1, (3, 2): 2}], [{0: 1, 1: 1, 2: -1}]),
    ),
    "tanh of a small constant": (None, two_layers([{None: 1}], activation="tanh")),
    "a slope": (2, two_layers([difference(0)], [{0: 1, None: (9, 1)}], "max(z, z/2)")),
    "a square": (None, two_layers([difference(0)], activation="z**2")),
    "a bend that is not at zero": (None, two_layers([difference(0)], activation="max(z, -1)")),
    "one side": (1, two_layers([{(0, 1): 1, (1, 2): 1}])),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_the_rule_derives_no_more_than_its_theorem(name):
    rank, (net, evidence) = NEAR_MISSES[name]
    if rank is None:
        with pytest.raises(Rejected):
            derived(net, evidence)
    else:
        assert derived(net, evidence) == rank <= rank_on_digits(net, evidence, LARGE_BASE)


@pytest.mark.parametrize(("offset", "rank"), [((-1, 1), 2), ((-1, 0), None), ((1, 1), None), (0, None)])
def test_tanh_compares_only_with_a_large_negative_offset(offset, rank):
    net, evidence = two_layers([difference(0, 2) | {None: offset}], [{0: 1, None: 1}], "tanh")
    with nullcontext() if rank else pytest.raises(Rejected):
        assert derived(net, evidence) == rank


@pytest.mark.parametrize(
    "change",
    [
        {"rows": (0, 2)},
        {"rows": (1, 0)},
        {"background": (0, 0, 0)},
        {"background": (0, 0, 0, -1)},
        {"digits": (DIGITS[0], DIGITS[0])},
        {"digits": (Digit(DigitSide((0,), 0), DigitSide((-2,), 0)),)},
        {"digits": (Digit(DigitSide((0,), 0), DigitSide((2,), -1)),)},
        {"digits": (Digit(DigitSide((0,), 0), DigitSide((), 0)),)},
        {"digits": (Digit(DigitSide((0,), 0), DigitSide((2,), 1)),), "alphabets": (COUNTING, COUNTING[:1])},
        {"alphabets": ((((0, 1),), ((0, 3),)),)},
        {"alphabets": ((((0, 1),), ((-1, 2),)),)},
        {"weights": ((), ())},
        *(
            {"weights": ((), (), (WeightTerm(*place, 1, 0),))}
            for place in [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (None, 0, 2), (None, 0, -1)]
        ),
    ],
)
def test_evidence_out_of_range_is_rejected(change):
    net, evidence = two_layers([{None: 1}])
    assert derived(net, evidence) == 1
    with pytest.raises(Rejected):
        derived(net, replace(evidence, **change))


def test_a_product_is_refused_only_where_it_reaches_the_score():
    net = Network(patches=2, templates=2, channels=1, pooling="product", activation="relu", output_bias=True)
    first = tuple(WeightTerm(None, 0, d, 1, 0) for d in range(2))
    constant = Triangular((0,), (first, ()), (0, 0), (), ())
    assert derived(net, constant) == 0
    with pytest.raises(Rejected, match="pooling"):
        derived(net, replace(constant, weights=(first, (WeightTerm(None, 0, 0, 1, 0),))))


def test_a_member_without_weights_wins_a_maximum_over_a_negative_one():
    net = Network(patches=2, templates=2, channels=1, pooling="max", activation="linear")
    for sign, rank in (1, 1), (-1, 0):
        weights = (WeightTerm(0, 0, 0, sign, 0),), (WeightTerm(None, 0, 0, 1, 0),)
        assert derived(net, Triangular((0,), weights, (0, 0), (), ())) == rank


def test_a_unit_reads_only_its_own_group():
    net = Network(patches=4, templates=2, channels=2, pooling="sum", groups=[1, 2])
    for lit, rank in (1, 1), (0, 0):
        weights = (
            (WeightTerm(None, lit, 0, 1, 0),),
            (WeightTerm(None, 1, 0, 1, 0),),
            (WeightTerm(None, 0, 1, 1, 0),),
        )
        evidence = Triangular((0,), weights, (0,) * 4, (), ())
        assert derived(net, evidence) == rank == rank_on_digits(net, evidence, LARGE_BASE)


def test_polynomials_that_double_at_each_layer_pass_the_limit_on_work():
    net = Network(patches=1, templates=2, channels=1, layer=[{"kernel": 1}] * 40)
    weights = [
        (WeightTerm(None, 0, 0, 1, 0), WeightTerm(None, 0, 0, 1, 2**k)) for k in range(len(build(net).slots))
    ]
    with pytest.raises(TooLarge), metered(Meter(10**5)):
        derived(net, Triangular((), weights, (0,), (), ()))
    assert gc.isenabled()


def larger_versions(net):
    kernel = net.get("kernel", 1)
    changes = [{"channels": net.channels[0] + 1}, {"bias": True}, {"kernel": kernel + 1}, {"shared": False}]
    return [net.replace(**change) for change in changes]


@pytest.mark.parametrize("seed", range(24))
def test_more_channels_a_bias_a_wider_kernel_or_unsharing_never_lower_a_construction(seed):
    rng = random.Random(seed)
    net = Network(
        patches=rng.choice([16, 23, [4, 4], [6, 6], [8, 8], [7, 10]]),
        templates=rng.choice([2, 3, 4]),
        channels=rng.choice([1, 2, 3, 4, 8]),
        pooling=rng.choice(["max", "average"]),
        kernel=rng.choice([1, 2, 3, 3, 4]),
        shared=True,
    )
    rows = tuple(sorted(rng.sample(range(net.size), net.size // 2))) if seed % 2 else left_half(net)
    least = constructed_lower(build(net), rows).value
    assert all(constructed_lower(build(larger), rows).value >= least for larger in larger_versions(net))


@pytest.mark.parametrize(("patches", "templates", "channels", "kernel"), [(8, 3, 1, 3), ("3x3", 4, 3, 1)])
def test_a_lucky_minor_carries_over_to_larger_networks(patches, templates, channels, kernel):
    keys = {"patches": patches, "templates": templates, "channels": channels, "kernel": kernel}
    net = Network(**keys, pooling="average", shared=True)
    least = expressive.rank(net, left_half(net)).lower
    for larger in larger_versions(net)[1::2]:
        found = expressive.rank(larger, left_half(net))
        assert found.lower >= least and expressive.check(found).valid


def test_a_larger_side_buys_a_larger_minor():
    keys = {"patches": 20, "templates": 2, "channels": 2, "kernel": 3, "pooling": "min(a, b)", "shared": True}
    ranks = [expressive.rank(**keys, rows="left-right", max_side=side).lower for side in (16, 4096, 5000)]
    assert ranks[0] < ranks[1] < ranks[2]


@pytest.mark.parametrize("keys", [{"padding": 2}, {"padding": 3, "stride": 2}])
def test_a_unit_that_reads_only_padding_is_passed_over(keys):
    shared = {"patches": 4, "templates": 2, "channels": 2, "pooling": "max", "shared": True}
    net = Network(**shared, kernel=2, window=[2, "global"], **keys)
    found, rng = expressive.rank(net), random.Random(0)
    drawn = max(brute.rank(net, brute.random_weights(rng, net), (0, 2)) for _ in range(40))
    assert drawn == found.lower == found.upper == 4
    assert expressive.check(found).valid and expressive.check(expressive.depth_efficiency(net)).valid
