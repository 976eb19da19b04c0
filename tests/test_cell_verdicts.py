"""The verdicts on recurrent cells, and on layer lists with gates or steps, against brute force."""

import random
from itertools import product

import brute
import flint
import numpy as np
import pytest

import expressive
from expressive import Network
from expressive.checker.errors import Rejected
from expressive.checker.graph.family import find_family
from expressive.checker.graph.graph import build
from expressive.checker.graph.stretched import Stretched
from expressive.checker.rules.box.dead import steps_can_die
from expressive.checker.rules.family.copies import require_copies
from expressive.checker.statements.rival import channels_for_box
from expressive.search.depth.copies import proposed_copies
from expressive.search.universality.recovery import recovery

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CELLS = ["elman", "gru", "lstm", "ssm"]
RELU = {"activation": "relu"}


def cell(name, **keys):
    return Network(**{"kind": "rnn", "cell": name, "patches": 6, "templates": 2, "channels": 2} | keys)


def steps(*tables, **keys):
    common = {"patches": 3, "templates": 2, "channels": 2, "shared": True, "activation": "linear"}
    return Network(**common | keys, layer=list(tables))


def matrix(name, source, **keys):
    return {"name": name, "from": [source]} | keys


def plain(name, *sources, **keys):
    """A table without weights."""
    return {"name": name, "from": list(sources), "kernel": "none"} | keys


def checked(result):
    assert expressive.check(result).valid
    return result


def words(result):
    return " ".join(str(result).split())


def small_weights(net, seed=0):
    """They keep a sigmoid or a tanh from saturating."""
    rng = random.Random(seed)
    return brute.random_weights(rng, net, lambda: flint.fmpq(rng.randint(-64, 64), 64))


def channels_span(net):
    """Whether drawn weights, with one channel more than there are inputs, give channels of full rank."""
    inputs = np.array(list(product(range(net.templates), repeat=net.size)))
    wide, features = net.at_widths(len(inputs) + 1), np.eye(net.templates, dtype=int).astype(object)
    with flint.ctx.workprec(600):
        root = brute.Pass(wide, small_weights(wide)).root([features[column] for column in inputs.T])
        channels = flint.arb_mat(root.tolist())
        return (channels * channels.transpose()).det() > 0


# Universality.


@pytest.mark.parametrize("keys", [{}, {"layers": 2}, {"shared": False}, {"bias": True}])
@pytest.mark.parametrize("name", ["elman", "gru", "lstm"])
def test_the_channels_of_a_universal_cell_span_all_functions(name, keys):
    net = cell(name, patches=3, **keys)
    assert recovery(build(net)) and channels_span(net)
    found = checked(expressive.universality(net, patches=12, templates=3))
    assert found.universal and not found.widths_suffice


def test_one_state_space_layer_is_not_universal():
    assert checked(expressive.universality(cell("ssm", patches=5))).universal is False
    assert not channels_span(cell("ssm", patches=5))


MINIMAL_GRU = [
    matrix("B", "input"),
    matrix("A", "h[-1]"),
    matrix("z", "input", activation="sigmoid"),
    plain("n", "B", "A", join="sum", activation="tanh"),
    plain("rest", "z", activation="1 - z"),
    plain("new", "rest", "n", join="product"),
    plain("kept", "z", "h[-1]", join="product"),
    plain("h", "new", "kept", join="sum"),
]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("z", {"weights": "B"}),
        ("z", {"activation": "softplus"}),
        ("rest", {"activation": "z"}),
        ("kept", {"from": ["rest", "h[-1]"]}),
        ("h", {"join": "max"}),
    ],
)
def test_the_rule_asks_for_each_hypothesis_of_a_gate(name, change):
    changed = [table | change if table["name"] == name else table for table in MINIMAL_GRU]
    assert recovery(build(steps(*MINIMAL_GRU))) and not recovery(build(steps(*changed)))


def test_a_gated_list_that_is_recovered_spans_all_functions():
    """Each list is the minimal GRU with one source or one activation changed."""
    names, verdicts = [table["name"] for table in MINIMAL_GRU], []
    for seed in range(150):
        rng = random.Random(seed)
        tables, place = [dict(table) for table in MINIMAL_GRU], rng.randrange(len(names))
        if seed % 3:
            source = rng.choice(["input", *names[:place], *(f"{name}[-1]" for name in names)])
            tables[place]["from"] = [*tables[place]["from"][:-1], source]
        else:
            tables[place]["activation"] = rng.choice(["linear", "sigmoid", "tanh", "z*z", "0*z"])
        try:
            net = steps(*tables)
        except expressive.ExpressiveError:
            continue
        verdicts.append(recovery(build(net)) is not None)
        assert not verdicts[-1] or channels_span(net), tables
    assert min(verdicts.count(True), verdicts.count(False)) >= 10


def test_sigmoids_under_a_maximum_span_all_functions_in_a_chain():
    tables = [
        {"kernel": 3, "pooling": "max", "activation": "sigmoid"},
        {"kernel": "full", "activation": "tanh"},
    ]
    net = steps(*tables)
    assert recovery(build(net)) and channels_span(net)


# Depth.


@pytest.mark.parametrize("name", ["elman", "gru", "lstm"])
def test_drawn_weights_of_a_smooth_cell_need_what_almost_all_are_said_to(name):
    net = cell(name)
    found = checked(expressive.depth_efficiency(net, rival="product"))
    assert (found.efficiency, found.at_this_size) == ("unknown", "complete")
    assert brute.certain_rank(net, small_weights(net), found.rows) >= found.shallow_channels > 2


def test_two_state_space_layers_need_one_wider_layer():
    net = cell("ssm", layers=2)
    found = checked(expressive.depth_efficiency(net))
    assert found.at_this_size == "complete" and "a state-space model of 1 hidden layer" in words(found)
    narrow = found.rival.with_channels(found.shallow_channels - 1)
    ranks = [brute.rank(each, small_weights(each), found.rows) for each in (narrow, net)]
    assert ranks[0] < found.rank <= ranks[1]


def accepted_copies(net):
    family = find_family(build(net))
    for tests in proposed_copies(family):
        try:
            require_copies(family, tests)
        except Rejected:
            continue
        return tests
    return None


@pytest.mark.parametrize(
    ("net", "efficiency"),
    [
        (cell("elman", **RELU), "incomplete"),
        (cell("elman", channels=[2, 1], bias=True, **RELU), "incomplete"),
        (cell("ssm", layers=2), "complete"),
        (cell("ssm", channels=[2, 1, 1]), "complete"),
    ],
)
def test_each_copy_of_the_tile_doubles_the_rank(net, efficiency):
    assert checked(expressive.depth_efficiency(net, rival="product")).efficiency == efficiency
    tests = accepted_copies(net)
    *hidden, output = ({"fill": 0, "set": list(entries)} for entries in tests.matrices)
    weights = {"layers": [[each] for each in hidden], "output": output}
    for copies, suffix in ((3, 5), (4, 3)):
        settings = list(product(range(2), repeat=copies))
        inputs = [
            [0] * 3 + [bit for pair in zip(x, y) for bit in tests.templates(*pair)] + [0] * suffix
            for x, y in product(settings, repeat=2)
        ]
        scores = brute.scores(net.replace(patches=len(inputs[0])), weights, inputs)
        assert brute.matrix_rank(np.reshape(scores, (len(settings), -1))) >= 2**copies - 1


ELMAN = [matrix("B", "input"), matrix("A", "h[-1]"), plain("h", "B", "A", join="sum", **RELU)]


def test_a_table_that_counts_the_steps_gets_no_growth():
    """The timer is positive for 20 steps. Then it is 0, and so is the score of every longer input."""
    count = plain("count", "count[-1]", "zero", join="sum", activation="z + 1")
    timer = plain("timer", "count", activation="min(1, max(21 - z, 0))")
    zero = plain("zero", "zero[-1]", take=[0, 1])
    net = steps(*ELMAN, zero, count, timer, plain("shown", "h", "timer", join="product"))
    long = net.replace(patches=22)
    assert brute.scores(long, small_weights(long), [[0] * 22, [1] * 22]) == [0, 0]
    family, tests = find_family(build(net)), accepted_copies(steps(*ELMAN))
    with pytest.raises(Rejected, match="count the steps"):
        require_copies(family, tests)


def test_a_dead_box_lasts_at_every_length():
    lasting = 0
    for seed in range(150):
        rng = random.Random(seed)
        net = brute.random_steps(rng)
        family = find_family(build(net))
        if isinstance(family, Stretched) and steps_can_die(family):
            lasting += 1
            long = net.replace(patches=7)
            weights = brute.random_weights(rng, long, lambda rng=rng: -rng.randint(1, 3))
            inputs = [rng.choices(range(net.templates), k=7) for _ in range(8)]
            assert len(set(brute.scores(long, weights, inputs))) == 1
    assert lasting >= 10


def test_a_score_that_is_constant_only_on_short_inputs_has_no_lasting_box():
    delays = [plain("a", "B[-1]"), plain("b", "a[-1]"), plain("c", "b[-1]")]
    assert not steps_can_die(find_family(build(steps(matrix("B", "input"), *delays))))


def test_one_channel_of_a_rival_with_a_zero_state_gives_every_constant():
    accepted = 0
    for seed in range(60):
        rng = random.Random(seed)
        net = brute.random_cell(rng, entries=32, bias=False)
        if channels_for_box(build(net), build(net), "dead"):
            accepted += 1
            narrow = net.at_widths(1)
            [score] = set(brute.tensor(narrow, brute.random_weights(rng, narrow, lambda: 1)).flat)
            assert score > 0
    assert accepted >= 10


# The other questions.


@pytest.mark.parametrize("layers", [1, 2])
def test_the_box_of_an_elman_network_has_a_twin(layers):
    net = cell("elman", layers=layers, **RELU)
    found = checked(expressive.counterexample(net))
    assert found.twin.network.channels == (1,)
    assert (brute.tensor(net, found.weights) == brute.tensor(found.twin.network, found.twin.weights)).all()


@pytest.mark.parametrize("name", CELLS)
def test_an_analytic_cell_has_no_counterexample_and_names_its_rival(name):
    found = checked(expressive.counterexample(cell(name)))
    assert found.twin is None and "the rival, a one-layer network of 1x1 convolutions" in words(found)


@pytest.mark.parametrize("name", CELLS)
def test_a_cell_contains_its_narrower_and_shared_self(name):
    inner = cell(name, patches=3, channels=[2, 1])
    outer = inner.replace(channels=[3, 2], shared=False, bias=True)
    found, weights = checked(expressive.contains(outer, inner)), small_weights(inner)
    patches = [np.eye(2, dtype=int).astype(object)[list(bits)] for bits in zip(*product(range(2), repeat=3))]
    with flint.ctx.workprec(200):
        wanted = brute.Pass(inner, weights).raw_scores(patches)
        made = brute.Pass(outer, found.apply(exact(weights))).raw_scores(patches)
        assert all(abs(flint.arb(gap)) < 1e-40 for gap in made - wanted)


def exact(weights):
    """FLINT's rationals as text, which the package reads."""
    if isinstance(weights, dict):
        return {key: exact(value) for key, value in weights.items()}
    return list(map(exact, weights)) if isinstance(weights, list) else str(weights)


def test_the_map_into_a_list_with_steps_keeps_the_tensor():
    mapped = 0
    for seed in range(40):
        rng = random.Random(seed)
        net = brute.random_steps(rng, entries=16)
        found = expressive.contains(net, net)
        if found.map:
            mapped += 1
            weights = brute.random_weights(rng, net)
            assert (brute.tensor(net, checked(found).apply(weights)) == brute.tensor(net, weights)).all()
    assert mapped >= 20


def test_a_lone_table_that_sets_its_own_sharing_is_contained_in_itself():
    net = steps(matrix("B", "input[-1]", shared=True))
    assert checked(expressive.contains(net, net)).contains


@pytest.mark.parametrize("name", CELLS)
def test_the_ranks_of_an_analysis_hold_for_drawn_weights(name):
    net = cell(name, patches=4)
    found = checked(expressive.analyze(net))
    for rank in found.ranks.values():
        assert rank.lower <= brute.certain_rank(net, small_weights(net), rank.rows) <= rank.upper
