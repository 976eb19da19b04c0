"""Formulas and claims for all sizes, against `rank`, brute force and plain evaluation."""

import copy
import itertools
import json
import math
import random
import re
import shlex
from fractions import Fraction

import brute
import pytest
import sympy

import expressive
from expressive import ExpressiveError, Network, checker
from expressive.checker.errors import Rejected
from expressive.checker.graph.graph import build
from expressive.checker.meter import Meter, metered
from expressive.checker.sizes.claim import FamilyClaim, parts_of
from expressive.checker.sizes.induction import CutInduction, WrittenCosts
from expressive.checker.sizes.inequalities import NotProved, Summand, prove, replaying
from expressive.checker.sizes.polynomials import normal
from expressive.checker.sizes.recurrence import ROOT, fold, recurrence
from expressive.checker.sizes.terms import Term, parse
from expressive.claims import all_sizes
from expressive.claims.all_sizes import checkers_family
from expressive.claims.cases.architectures import Needs
from expressive.claims.cases.families import read_open_cases
from expressive.claims.claim import read_claim
from expressive.inputs.partition import read_rows
from expressive.search.sizes.all_sizes import progressions
from expressive.search.sizes.steps import StepSearch

EVERY = {"templates": "1..", "channels": "1..", "pooling": "product", "workers": 1}
RNN = {"kind": "rnn", "patches": "2..", "layers": 2, "rows": "left-right"}


def random_family(rng):
    """The keys of a family, the key that grows, and a partition."""
    keys, grows = rng.choice(
        [
            *(({"geometry": g, "window": w}, "layers") for g in ("square", "dilated") for w in (2, 3, "2x2")),
            *(({"geometry": "mirror", "window": w}, "layers") for w in (2, "2x2")),
            *((keys, "patches") for keys in ({"geometry": "recurrent"}, {"window": "global"}, {"window": 2})),
            ({"geometry": "recurrent"}, "patches"),
        ]
    )
    lines = rng.randint(1, 2) if "x" in str(keys.get("window")) else 0
    length = rng.randint(2, 4)
    mask = "/".join("".join(rng.choices("01", k=length)) for _ in range(max(lines, 1)))
    named = ["even-odd", "left-right", *["top-bottom", "checkerboard"] * bool(lines)]
    rows = rng.choice([*named[: 1 if keys == {"window": 2} else None], f"repeat:{mask}"])
    return keys | {"pooling": "product"}, grows, rows


def shape_of(tree, sides):
    """A tree as nested, sorted tuples of its patches' sides."""
    shapes = dict(enumerate(sides))
    for vertex, children in tree.children.items():
        shapes[vertex] = hash(tuple(sorted(shapes[child] for child in children)))
    return shapes[tree.root]


@pytest.mark.parametrize("seed", range(40))
@metered(Meter())
def test_the_recurrence_unrolls_to_the_built_tree(seed):
    keys, grows, rows = random_family(random.Random(seed))
    if keys.get("window") == "global":  # One layer needs no recurrence.
        keys["window"] = 3
        rows = "even-odd"
    [opened] = read_open_cases(keys | {grows: "1..", "templates": 2, "channels": 2}, rows, Needs()).families
    claim, family = FamilyClaim(parse("rank >= 0"), "all", None), checkers_family(opened)
    for sizes in parts_of(claim, family, *next(progressions(claim, family))):
        tree = recurrence(sizes)
        for n in (1, 2, 3) if sizes.period and not tree.rerooted and tree.base[-1].layer is not None else ():
            size = sizes.start + sizes.period * n
            if grows == "layers" and family.window ** (size * family.axes) > 4096:
                break
            net = opened.architecture(size, 2, [range(2, 3)]).narrowest()
            chosen = read_rows(net, rows)
            built = shape_of(build(net).tree, [int(p in chosen) for p in range(net.size)])

            def pooled(level, children, n=n):
                counts = [
                    int(normal(count.term.substitute({"n": Term(n)})).constant) for _, count in children
                ]
                return hash(tuple(sorted(c for (c, _), k in zip(children, counts) for _ in range(k))))

            levels = [*tree.base, *tree.step * (n - 1), *tree.top]
            assert fold(levels, {"row": 1, "column": 0}, pooled)[ROOT] == built
            assert normal(sizes.row_patches.substitute({"n": Term(n)})).constant == len(chosen)


@pytest.mark.parametrize("seed", range(8))
def test_formulas_bracket_the_rank_at_random_sizes(seed):
    rng = random.Random(seed)
    keys, grows, rows = random_family(rng)
    keys |= {"shared": keys.get("geometry") != "recurrent" and seed % 3 == 0}
    one_width = seed % 4 > 0
    found = expressive.formula(rows=rows, **keys, **{grows: "1.."}, channels=None if one_width else "1..")
    shown = found.to_json()
    lower, upper, *conditions = (
        sympy.parse_expr(text, {"N": sympy.Symbol("N")})
        for text in (shown["lower"], shown["upper"], *shown["conditions"])
    )
    for _ in range(6):
        size = rng.randint(1, 24 if grows == "patches" else 5 if keys["window"] == 2 else 3)
        net = Network(**keys, **{grows: size}, templates=rng.randint(1, 3), channels=rng.randint(1, 9))
        net = net if one_width else net.with_channels([rng.randint(1, 6) for _ in net.channels])
        widths = net.channels
        sizes = {"N": net.size, "L": len(widths), "M": net.templates, "r": widths[0], "r0": widths[0]}
        sizes |= {"rmin": min(widths), "rmax": max(widths), "rlast": widths[-1]}
        sizes = {sympy.Symbol(name): sympy.Integer(value) for name, value in sizes.items()}
        if all(condition.xreplace(sizes) for condition in conditions):
            low, high, ranked = (
                lower.xreplace(sizes),
                upper.xreplace(sizes),
                expressive.rank(net, rows, max_side=64),
            )
            assert low <= ranked.upper and ranked.lower <= high and (low == high or not found.exact)
            if net.templates**net.size <= 512:
                weights = brute.random_weights(rng, net, lambda: rng.randint(-(10**6), 10**6))
                assert low <= brute.rank(net, weights, ranked.rows) <= high


@pytest.mark.long
@pytest.mark.parametrize(
    "keys",
    [
        {"kind": "rnn", "pooling": "product"},
        {"kind": "rnn", "pooling": "product", "layers": 3, "shared": False},
        {"kind": "rnn", "pooling": "product", "layers": 2, "patches": 6, "bias": True},
        {"kind": "gnn", "pooling": "product", "layers": 2, "edges": [[0, 1], [1, 2], [2, 3], [3, 4], [4, 5]]},
        {"kind": "attention"},
        {"kind": "attention", "layers": 2, "positions": False},
        {"geometry": "recurrent", "pooling": "product", "shared": True},
    ],
)
def test_formulas_of_the_other_kinds_bracket_brute_force(keys):
    found, rng = expressive.formula(rows="left-right", **keys), random.Random(0)
    for size, templates, width in ((8, 2, 1), (8, 2, 2), (5, 3, 2), (6, 2, 3)):
        layers = {"layers": rng.randint(1, 2)} if "kind" in keys else {}
        net = Network(
            **layers | ({} if "edges" in keys else {"patches": size}) | keys,
            templates=templates,
            channels=width,
        )
        sizes = {"N": net.size, "L": len(net.channels), "M": templates, "r": width}
        sizes = {sympy.Symbol(name): sympy.Integer(value) for name, value in sizes.items()}
        assert all(condition.xreplace(sizes) for condition in found.conditions)
        rank = brute.rank(
            net, brute.random_weights(rng, net, lambda: rng.randint(-99, 99)), range(net.size // 2)
        )
        assert 0 <= found.lower.xreplace(sizes) <= rank <= found.upper.xreplace(sizes)


@pytest.mark.parametrize(
    ("keys", "rank"),
    [
        ({}, "Min(M, r)**(N/2)"),
        ({"rows": "left-right"}, "Min(M**(N/2), r)"),
        ({"geometry": "dilated"}, "Min(M**(N/2), r)"),
        ({"geometry": "recurrent"}, "Min(M, r)**floor(N/2)"),
        ({"rows": "checkerboard", "templates": 3}, "Min(9, r)**(N/4)"),
    ],
)
def test_exact_formulas(keys, rank):
    found = expressive.formula(pooling="product", **keys)
    assert str(found.lower) == str(found.upper) == rank and expressive.check(found).valid
    assert found.latex.startswith(r"\operatorname{rank} = \min")


@pytest.mark.long
@pytest.mark.parametrize("seed", range(80))
def test_the_arithmetic_proves_only_what_is_true_at_every_point(seed):
    rng = random.Random(seed)

    def term(depth):
        if depth == 0:
            return rng.choice(["x", "y", "x", "y", "n", str(rng.randint(0, 4))])
        shapes = [
            "({} + {})",
            "({} - {})",
            "({}*{})",
            "({}/{})",
            "({}//2 + {})",
            "min({}, {})",
            "max({}, {})",
        ]
        shapes += ["({}**n*{})", "({}**(2**n) + {})", "ceil({}/3 - {})", "({} % 2 + {})", "(2**{1} + {0})"]
        return rng.choice(shapes).format(term(depth - 1), term(0))

    left = term(rng.randint(1, 2))
    right = rng.choice(
        [term(1), re.sub(r"\bx", "y", left), left.replace("min", "max"), f"{left} + {term(0)} - 1"]
    )
    given = rng.choice(["x <= y", "x >= 2", "x < y and n >= 2", "x == y"])
    points = [dict(zip("xyn", map(Fraction, point))) for point in itertools.product(range(1, 5), repeat=3)]
    for sign in ("<=", "<", "=="):
        try:
            prove(parse(f"{left} {sign} {right}"), [parse(given)], StepSearch())
        except NotProved:
            continue
        for point in (point for point in points if eval(given, dict(point))):
            assert eval(f"{left} {sign} {right}", point | {"ceil": lambda x: Fraction(math.ceil(x))})


def test_a_claim_holds_for_all_sizes_and_shows_its_proof(cli, tmp_path):
    flags = "--pooling product --rows even-odd --layers 2.. --templates 1.. --channels 1.. --workers 1"
    words = ["verify", "rank == min(r0, M)**(N/2)", *flags.split()]
    shown = cli("", *words, "--certificate", tmp_path / "all.json")
    assert shown.status == 0 and all(word in shown.out for word in ("By induction on n", "routing"))
    assert cli("", *words, "--json").json["sizes"] == "all"
    said = " ".join(cli("check", tmp_path / "all.json").out.split())
    assert "L = 2.. layers" in said and "rank == min(r0, M)**(N/2), for almost all weights" in said
    assert expressive.verify("rank >= 1", pooling="product", patches=2, workers=1).sizes == "listed"


@pytest.mark.parametrize(
    ("claim", "keys"),
    [
        ("rank >= N**2/4 and log2(rank) >= N/2", {"templates": "2..", "channels": "2.."}),
        ("min(rmin, M**(N/2)) <= rank <= rlast and rank == mincut", {"rows": "left-right"}),
        ("rank <= 2", {"rows": "left-right", "pooling": "average", "quantifier": "all"}),
        ("efficiency == complete", {"layers": None, "patches": "3..", "templates": "2..", "channels": "2.."}),
        ("rank <= shallow_channels <= M**(N - 1)", {"quantifier": "all", "max_cases": 2}),
        ("efficiency == incomplete", {"pooling": "average", "templates": "2..", "channels": "2.."}),
        ("rank <= rmax*comb(rmax + ceil(N/2) - 1, rmax - 1)", RNN),
    ],
)
def test_true_claims_of_other_shapes_hold(claim, keys):
    assert expressive.verify(claim, **EVERY | {"layers": "2..", "rows": "even-odd"} | keys).verdict == "holds"


MUTANTS = [
    ("rank < min(r0, M)**(N/2)", {}),
    ("rank == min(r0, M)**(N/4)", {}),
    ("rank == min(r0, M + 1)**(N/2)", {}),
    ("rank == min(r1, M)**(N/2)", {}),
    ("rank == M**(N/2)", {}),
    ("rank >= 2", {"templates": "2.."}),
    ("rank >= 1", {"quantifier": "all"}),
    ("rank == min(r0, M)**(N/2)", {"pooling": "max"}),
    ("rank == min(r0, M)**(N/2)", {"geometry": "dilated"}),
    ("rank == min(r0, M)**(N/2)", {"layers": None, "patches": "2.."}),
    ("rank <= min(r0, M)**(N/2)", {"bias": True}),
    ("rank == rlast", {"rows": "left-right"}),
    ("rank <= rlast", {"rows": "left-right", "kernel": 3}),
    ("rank == min(rmin, M**(N/2))", {"rows": "left-right", "shared": True, "where": "rmin == rmax"}),
    ("rank <= rmax", RNN),
    ("universal", {"shared": True}),
    ("not universal", {"shared": True}),
    ("efficiency == complete", {"templates": "2.."}),
    ("efficiency == complete", {"templates": "2..", "channels": "2..", "layers": "1.."}),
    ("shallow_channels >= min(r0, M)**(N/2)", {"pooling": "max"}),
    ("best_rank(shared=true) < best_rank(shared=false)", {}),
    ("best_rank(kernel=3) <= best_rank(kernel=1)", {}),
]


@pytest.mark.parametrize(("claim", "keys"), MUTANTS)
def test_false_mutants_are_refuted(claim, keys):
    keys = EVERY | {"layers": "2..", "rows": "even-odd"} | keys
    found = expressive.verify(claim, **keys)
    assert found.verdict == "refuted" and expressive.check(found).valid


@pytest.mark.long
@pytest.mark.parametrize(
    ("keys", "size", "templates"),
    [({"layers": "2.."}, 256, 2), ({"layers": "2..", "templates": "1..", "channels": "1.."}, 32, 75)],
)
def test_the_smallest_counterexample_may_be_large(keys, size, templates, cli):
    keys = EVERY | {"templates": 2, "channels": 2, "rows": "even-odd"} | keys
    found = expressive.verify("rank <= 10**30", **keys).counterexample
    assert (found.network.size, found.network.templates, found.network.channels[0]) == (
        size,
        templates,
        templates,
    )
    assert cli("", *shlex.split(found.command)[1:]).status == 1


def test_a_probe_does_not_hide_a_smaller_listed_case():
    keys = EVERY | {"layers": "2..", "templates": "2..", "channels": "2..", "rows": "left-right"}
    assert expressive.verify("rank == rlast", **keys).counterexample.network.channels == (2, 3)


def test_finite_evidence_never_proves_an_open_range():
    keys = EVERY | {"templates": 2, "channels": 2, "rows": "even-odd", "layers": "1..", "max_cases": 4}
    found = expressive.verify("dimension != 5", **keys)
    assert (found.verdict, found.status) == ("undecided", 3) and found.unproved
    assert {case.verdict for case in found.cases} == {"holds"}
    with pytest.raises(ExpressiveError, match="no case is left"):
        expressive.verify("rank < 0", where="N < 1", **keys)


def test_a_certificate_does_not_prove_a_changed_claim_or_family():
    keys = EVERY | {"layers": "2..", "templates": "2..", "channels": "2..", "rows": "even-odd"}
    certificate = json.loads(json.dumps(expressive.verify("4 <= rank <= r0**(N/2)", **keys).certificate()))
    [proof] = certificate["statement"]["families"]
    network = proof["family"]["network"]
    false = [{"claim": text} for text in ("5 <= rank", "4 <= rank and rank < r0**(N/2)", "rank == 1/0")]
    false += [{"of": "all"}, {"parts": []}, {"start": 2}]
    changes = [{"first": 1}, {"templates": [1, None]}, {"channels": [[1, None]]}, {"rows": "left-right"}]
    changes += [
        {"network": network | each} for each in ({"geometry": "dilated"}, {"bias": True}, {"pooling": "max"})
    ]
    for change in [*false, *({"family": proof["family"] | each} for each in changes)]:
        mutant = copy.deepcopy(certificate)
        mutant["statement"]["families"] = [proof | change]
        assert not checker.check(mutant).valid, change
    for bound in proof["parts"][0]["bounds"]:
        honest = bound["closed"]
        bound["closed"] = json.loads(json.dumps(honest).replace("/2", "/4" if bound["kind"] == "cut" else ""))
        assert not checker.check(certificate).valid
        bound["closed"] = honest
    assert checker.check(certificate).valid


@metered(Meter())
def test_a_closed_form_names_only_sizes_and_passes_both_halves_of_the_induction():
    keys = EVERY | {"layers": "2..", "templates": "2..", "channels": "2..", "rows": "even-odd"}
    [proof] = expressive.verify("best_rank >= 1", **keys).proofs

    def cut(cost):
        closed, part = (WrittenCosts(cost, cost),), proof.parts[0]
        induction = CutInduction(geometry="square", rows="even-odd", cheap=("M",), closed=closed)
        return induction.bound(part.members, part.known.widths, StepSearch())

    assert cut("M**(2**n)").value
    with pytest.raises(Rejected, match="no size"):
        cut("M**(false*2**n)")
    # The true cost is M**(2**n/2). The first doubles as it should but starts too low, and the second stays.
    for too_low in ("M**(2**n/4)", "M"):
        with pytest.raises(NotProved):
            cut(too_low)


def test_the_words_identify_the_family_and_hold_no_free_text():
    certificate = expressive.verify("1 <= 2", patches=4, **EVERY).certificate()
    [proof] = certificate["statement"]["families"]

    def checked(**changes):
        changed = certificate | {"statement": {"kind": "all_sizes", "families": [proof | changes]}}
        changed["network"] = (proof | changes)["family"]["network"]
        return checker.check(json.loads(json.dumps(changed)))

    wider = proof["family"]["network"] | {"channels": [1], "window": 4}
    assert "patches 4, layers 1," in checked(family=proof["family"] | {"network": wider}).statement
    assert not checked(family=proof["family"] | {"rows": "10"}).valid
    assert "both sides" in checked(family=proof["family"] | {"rows": "all"}).statement
    assert "unshared shallow" in checked(claim="1 <= 2 or shallow_channels > 1").statement
    assert checked(claim="1 <= 2 or mincut(kernel=3, rows=[0]) > 1").valid
    for text in ("proved", "proved(1)", "N(proved=1)", "N(pooling='It is proved.')", "N(rows='proved')"):
        assert not checked(claim=f"1 <= 2 or {text}").valid, text


@pytest.mark.parametrize(
    ("claim", "keys"),
    [("rank <= rlast", {"rows": "left-right|0,2"}), ("rank <= 1", {"rows": "even-odd", "channels": "1|2,2"})],
)
def test_keys_that_fit_only_larger_sizes_are_not_left_out(claim, keys):
    keys = EVERY | {"layers": "1.."} | keys
    assert expressive.verify(claim, **keys).counterexample.network.size == 4
    always = read_claim({"claim": "rank >= 0"} | {key: keys[key] for key in keys if key != "workers"})
    assert "larger ones" in all_sizes.prove(always.question, always.cases.families).reason


def test_a_recurrence_on_one_patch_has_a_window_of_one():
    keys = EVERY | {"patches": "1..", "geometry": "recurrent"}
    assert expressive.verify("window == min(N, 2)", **keys).verdict == "holds"


def test_names_take_changed_keys():
    keys = {"pooling": "product", "patches": 8, "templates": 2, "channels": 2, "workers": 1}
    claim = "best_rank(kernel=3) > best_rank(kernel=1) == 2 and best_rank(rows=even-odd) == 16"
    found = expressive.verify(claim, rows="left-right", **keys)
    assert found.verdict == "holds" and "For another network" in expressive.check(found).statement
    claim = "parameters(shared=true) == 14 and L(window=global) == 1 and rmax(channels=2*r0) == 4 > kernel"
    assert expressive.verify(f"{claim} and window == rmin", **keys).verdict == "holds"
    with pytest.raises(ExpressiveError, match="Use best_rank"):
        expressive.verify("rank(shared=true) <= rank", **keys)


def is_proved_for_all_sizes(claim, keys):
    """By the prover alone, without the small members that `verify` tries first."""
    read = read_claim({"claim": claim, "templates": "1..", "channels": "1.."} | keys)
    return not isinstance(all_sizes.prove(read.question, read.cases.families), all_sizes.NoProof)


@pytest.mark.parametrize(
    "keys",
    [{"kind": "rnn", "pooling": "product"}, {"kernel": "full", "pooling": "none", "activation": "z**2"}],
)
def test_one_width_in_place_of_the_list_that_counts_the_layers_leaves_one_layer(keys):
    claim, keys = "parameters(channels=2) >= parameters", keys | {"patches": 6, "channels": "2,2"}
    assert expressive.verify(claim, **keys, templates=2, workers=1).verdict == "refuted"
    assert not is_proved_for_all_sizes(claim, keys)
    assert is_proved_for_all_sizes(claim, keys | {"layers": 2})


def test_a_global_window_with_its_own_width_needs_no_equal_widths():
    keys = {"pooling": "max", "patches": 4, "channels": "2,3"}
    assert is_proved_for_all_sizes("best_rank(window=global, channels=2) <= best_rank", keys)


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("best_rank(window=global)", {"pooling": "a + 2*b", "channels": 2}),
        ('best_rank(pooling="a + 2*b")', {"pooling": "max", "window": 3}),
        ("r0(pooling=none)", {"pooling": "max", "kind": "rnn"}),
        ("dimension", {"pooling": "max"}),
        ("dimension", {"pooling": "product", "output_activation": "relu"}),
        ("mincut", {"pooling": "product", "output_activation": "z**2"}),
    ],
)
def test_nothing_is_proved_of_a_name_that_a_listed_member_refuses(name, keys):
    with pytest.raises(ExpressiveError):
        expressive.verify(f"{name} >= 0", **keys, patches=4, workers=1)
    assert not is_proved_for_all_sizes(f"{name} >= 0", keys | {"patches": "1.."})


def test_a_formula_under_an_output_relu_is_not_about_almost_all_weights():
    net = Network(patches=2, templates=2, channels=2, pooling="product", output_activation="relu")
    # Every score is negative near these weights, so the rank is 0 on a set of positive measure.
    assert brute.rank(net, {"layers": [[[[1, 2], [2, 1]]] * 2], "output": [-1, -1]}, [0]) == 0
    assert expressive.formula(pooling="product", output_activation="relu").of == "best"
    assert expressive.formula(pooling="product", output_activation="z**2").of == "almost-all"


def test_rows_are_not_guessed_for_other_patches():
    """On two patches `left-right` is also `even-odd`, which on four has another rank."""
    keys = {"pooling": "product", "patches": 2, "templates": 2, "channels": 2, "workers": 1}
    with pytest.raises(ExpressiveError, match="give its rows too"):
        expressive.verify("best_rank(patches=2*N) == 4", rows="left-right", **keys)
    assert expressive.verify("best_rank(patches=2*N, rows=left-right) == 2", **keys).verdict == "holds"


def test_containment_decides_where_both_brackets_are_open():
    keys = {
        "pooling": "average",
        "patches": 32,
        "templates": 2,
        "channels": 2,
        "rows": "even-odd",
        "max_side": 4,
    }
    assert expressive.verify("best_rank(shared=true) <= best_rank", workers=1, **keys).verdict == "holds"
    assert expressive.verify("best_rank(shared=true) >= best_rank", workers=1, **keys).verdict != "holds"


def test_a_file_names_whole_networks(cli, tmp_path):
    (tmp_path / "flat.toml").write_text('window = "global"\npooling = "product"\nchannels = 15\n')
    text = 'claim = "best_rank(deep) > best_rank(flat)"\nrows = "even-odd"\npatches = "8|6"\ntemplates = 2\n'
    text += '[networks]\nflat = "flat.toml"\n[networks.deep]\npooling = "product"\nchannels = 2\n'
    (tmp_path / "claims.toml").write_text(text)
    found = cli("verify --json --workers 1", tmp_path / "claims.toml").json["counterexample"]
    assert found["network"]["patches"] == 6 and cli("", *shlex.split(found["command"])[1:]).status == 1
    assert cli("verify --workers 1 --patches 8", tmp_path / "claims.toml").status == 0


def test_a_name_without_a_value_proves_nothing():
    keys = {"patches": 4, "templates": 2, "channels": 2, "workers": 1}
    claim = "efficiency in (none, incomplete, complete)"
    assert expressive.verify(claim, pooling="product", tree="[[0,1],[2,3]]", **keys).verdict == "undecided"
    assert expressive.verify(claim, pooling="product", **keys).verdict == "holds"
    assert expressive.verify("shallow_channels >= 1", pooling="(a+b)/2", **keys).verdict == "undecided"


def test_parameters_count_every_score():
    keys = {"patches": 4, "templates": 2, "channels": 2, "pooling": "max", "outputs": 3, "workers": 1}
    assert [expressive.verify(f"parameters == {n}", **keys).verdict for n in (26, 30)] == ["refuted", "holds"]


@pytest.mark.parametrize(
    ("keys", "verdict"),
    [
        ({"layers": "1.."}, "holds"),
        ({"patches": "1..", "window": "global"}, "holds"),
        ({"layers": "1..", "pooling": "max", "channels": "2.."}, "holds"),
        ({"layers": "1..", "pooling": "max", "where": "r0 >= 2 or M == 1"}, "holds"),
        ({"patches": 4, "tree": "[[0,1],[2,3]]"}, "undecided"),
        ({"patches": 4, "geometry": "recurrent", "shared": True}, "undecided"),
        ({"layers": "1..", "pooling": "min(a, b)", "activation": "relu"}, "undecided"),
    ],
)
def test_the_efficiency_equals_itself_only_where_a_theorem_gives_it_a_value(keys, verdict):
    found = expressive.verify("efficiency == efficiency", **EVERY | keys, max_cases=1)
    assert found.verdict == verdict
    assert verdict != "holds" or expressive.check(found).valid


def test_an_old_proof_about_the_efficiency_gets_the_steps_that_it_lacks():
    def checked(claim, steps):
        network = Network(patches=4, templates=2, channels=1, pooling="max").describe()
        family = {"network": network, "grows": None, "first": 1, "one_width": False, "rows": None}
        family |= {"templates": [2, None], "channels": [[1, None]], "layers": None}
        proof = {"claim": claim, "of": "all", "where": None, "family": family, "start": 1, "period": 1}
        proof["parts"] = [{"bounds": [], "region": "all", "steps": steps}]
        statement = {"kind": "all_sizes", "families": [proof]}
        header = {"format": "expressive-certificate", "version": 2}
        return expressive.check(header | {"network": network, "evidence": [], "statement": statement})

    assert checked("efficiency == efficiency or r0 == 1", [None]).valid
    assert not checked("efficiency == efficiency", [None]).valid


def test_an_old_bound_on_attention_is_respelled_and_a_larger_one_is_not_proved():
    letters, queries = "min(min(M, r)//2, (M - 1)//2)", "min((3**(2 - 1) - 1)/2, N//4 - 1)"

    def checked(more):
        network = Network(kind="attention", patches=1, templates=1, channels=1, layers=2).describe()
        family = {"network": network, "grows": "patches", "first": 4, "one_width": True, "rows": "left-right"}
        family |= {"templates": [1, None], "channels": [[1, None]], "layers": [2, 2]}
        claim = f"best_rank >= ({queries} + 1)*comb({letters} + {queries}, {queries} + 1){more}"
        proof = {"claim": claim, "of": "all", "where": None, "family": family, "start": 2, "period": 2}
        statement = {"kind": "all_sizes", "families": [proof | {"parts": []}]}
        header = {"format": "expressive-certificate", "version": 2}
        return expressive.check(header | {"network": network, "evidence": [], "statement": statement})

    assert f"best_rank >= {letters}*comb({letters} + {queries}, {queries})" in checked("").statement
    assert not checked(" + M**N").valid


def certificate_with(claim, keys):
    """A certificate of the claim, and its proof, which a test may change."""
    certificate = json.loads(json.dumps(expressive.verify(claim, **EVERY | keys, max_cases=1).certificate()))
    [proof] = certificate["statement"]["families"]
    return certificate, proof


def test_a_layer_however_high_is_in_some_member():
    certificate, proof = certificate_with("1 <= 2", {"layers": "1.."})
    proof |= {"claim": "r20000000 < 0", "parts": []}
    assert "each part" in checker.check(certificate).reason


@pytest.mark.parametrize(
    "change",
    [
        *({"claim": text} for text in ("1 <", "(" * 999, "-" * 9999 + "1", "N(kernel=M) > 0", "a\0")),
        {"claim": "N(kernel=1, kernel=2) > 0 or 1 <= 2"},
        {"start": 0},
        {"period": 0},
        {"parts": [{"bounds": [], "region": "all", "deductions": [{"uses": [], "steps": [[0, -1]]}]}]},
        {"parts": [{"bounds": [], "region": "all", "deductions": [{"uses": [], "steps": [[[1, 0, 999]]]}]}]},
        {"parts": [{"bounds": [], "region": "all", "deductions": [{"uses": ["M + 1 >= 2"], "steps": []}]}]},
        {"parts": [{"bounds": [], "region": "all", "deductions": []}]},
    ],
)
def test_bad_evidence_is_rejected_in_the_checkers_own_words(change):
    certificate, proof = certificate_with("M + 1 >= 2", {"patches": 2})
    proof |= change
    verdict = checker.check(certificate)
    assert not verdict.valid and "malformed" not in verdict.reason


@pytest.mark.parametrize(
    "change",
    [
        *({"claim": text} for text in ("not -1", "not 1/2", "1 <= 2 and M", "1 <= 2 or not (M - 2)")),
        {"claim": "1 < 0", "where": "-1"},
    ],
)
def test_a_number_is_neither_true_nor_false(change):
    certificate, proof = certificate_with("1 <= 2", {"patches": 2})
    proof["claim"] = "not false or (true and universal(shared=True))"
    assert checker.check(certificate).valid
    proof |= change
    assert "true or false" in checker.check(certificate).reason


def test_a_sum_takes_only_positive_factors():
    """The second consequence is x > 0. With a negative factor it would cancel the assumption x > 2."""
    with pytest.raises(NotProved, match="not positive"):
        prove(parse("x <= 2"), [], replaying([(Summand(-1, 0, 1), Summand(1, 0, 2))]))


@pytest.mark.parametrize("sizes", [[0, None], [3, 2]])
def test_a_range_starts_at_one_and_is_not_empty(sizes):
    certificate, proof = certificate_with("M >= 1", {"patches": 2})
    proof["family"]["templates"] = sizes
    assert "range of sizes" in checker.check(certificate).reason
