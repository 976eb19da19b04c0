"""A theorem states every hypothesis, its formulas mean what the claim does, and it fits a column."""

import json
import random
import re
import subprocess
from fractions import Fraction
from itertools import product
from math import ceil, floor

import pytest

import expressive
from expressive.checker.description.keys import KEYS
from expressive.checker.rules.table import RULES
from expressive.claims.parser import parse
from expressive.views.theorem import finite, networks
from expressive.views.theorem.induction import tidied
from expressive.views.theorem.latex import Theorem, as_latex
from expressive.views.theorem.prose import as_plain, say

OPEN = {"templates": "1..", "channels": "1..", "workers": 1}
CIRCUITS = OPEN | {"pooling": "product"}
SMALL = {"patches": 4, "templates": 2, "channels": 2, "pooling": "product"}
HOSTILE = r"]\end{theorem} \input{/no/file} 50% & $x^^41$ #1 ~_ <a|b> " + '"Kühn" 中'


def block(latex, name):
    [body] = re.findall(rf"\\begin{{{name}}}(.*?)\\end{{{name}}}", latex, re.DOTALL)
    return " ".join(body.split())


def statement(claim, **keys):
    return block(expressive.verify(claim, **{"workers": 1} | keys).theorem(), "theorem")


# The hypotheses.


@pytest.mark.parametrize(
    ("claim", "keys", "phrases"),
    [
        (
            "rank >= min(r0, r2, M)",
            CIRCUITS | {"layers": "2..", "templates": "2..5", "rows": "even-odd", "where": "r0 <= M"},
            [r"$2 \le M \le 5$", r"L \ge 3", r"r_{0} \le M", "even index", "almost all", "$N = 2^{L}$"],
        ),
        (
            "rank <= rlast",
            CIRCUITS | {"layers": "1..", "rows": "left-right", "quantifier": "all", "outputs": 3},
            ["3 separate scores", "for all weights", "left half"],
        ),
        (
            "best_rank(pooling=product) >= 1",
            OPEN | {"layers": "1..", "pooling": "max", "rows": "even-odd"},
            ["ReLU activation, max pooling", "but with linear activation and product pooling"],
        ),
        (
            "rank <= 3*I + 1",
            {
                "weight_bits": 2,
                "patches": "2..3",
                "templates": 5,
                "channels": 1,
                "pooling": "none",
                "kernel": "full",
            },
            ["integers of $2$ bits", r"N \in \{2,\allowbreak 3\}", "for all weights", "any set of patches"],
        ),
        (
            "shallow_channels >= 2",
            SMALL | {"pooling": "max", "rival": "product", "quantifier": "some"},
            ["for some weights", "The rival of", "linear activation, product pooling"],
        ),
        (
            "best_rank(wide) >= 1",
            SMALL | {"rows": "0,3", "networks": {"wide": {"channels": 7, "pooling": "max"}}},
            ["the patches 0, 3 as rows", "but with width $7$ in every layer", "max pooling"],
        ),
        (
            "best_rank(channels=3 - r0) >= 1",
            SMALL | {"channels": "1..3", "rows": "even-odd", "where": "r0 < 3", "bias": [False, True]},
            ["$r_{0} < 3$", "width $3 - r_{0}$ in every layer", "from $1$ to $3$", "an output bias"],
        ),
        (
            "rank >= 3",
            SMALL | {"rows": "left-right", "where": "N > M", "quantifier": "some"},
            ["counterexample", "$N > M$", r"for all weights, it is false that $R \ge 3$", "holds for some"],
        ),
    ],
)
def test_the_statement_has_each_condition(claim, keys, phrases):
    said = statement(claim, **keys)
    assert [phrase for phrase in phrases if phrase not in said] == []


def test_any_key_changes_the_description():
    sizes = {"patches": 8, "templates": 2, "channels": 4}
    conv, attention = sizes | {"pooling": "average", "activation": "linear"}, sizes | {"kind": "attention"}
    flat = "[0,1,2,3,4,5,6,7]"
    changes = {
        "patches": "2x4", "templates": 3, "channels": [4, 4, 2], "inputs": "real", "shared": True,
        "weight_bits": 4, "geometry": "mirror", "outputs": 2, "output_bias": True, "pooling": "max",
        "output_activation": "z**2", "activation": "z**3", "window": 3, "kernel": 2, "stride": 2,
        "padding": [1, 0, 0, 0], "dilation": 2, "groups": 2, "bias": True, "pool_stride": 3,
        "pool_padding": [1, 0, 0, 0], "short_windows": False, "count_padding": True, "tree": flat,
        "trees": f"[{flat},[[0,1],2,3,4,5,6,7]]", "layer": [{"window": "global"}], "kind": "rnn",
    }  # fmt: skip
    nets = [conv, attention, *(conv | {key: value} for key, value in changes.items())]
    changes = {"heads": 2, "embedding": 1, "layers": 2, "positions": False, "causal": True}
    nets += [attention | {key: value} for key, value in changes.items()]
    nets += [sizes | {"cell": cell} for cell in ("elman", "gru", "lstm", "ssm")]
    nets += [conv | {"kind": "gnn", "edges": edges} for edges in ("0-7", "0-7,1-2")]
    assert {key for keys in nets for key in keys} == set(KEYS) - {"name"}
    texts = {networks.described([networks.of_network(expressive.Network(**keys))]) for keys in nets}
    assert len(texts) == len(nets)


def test_different_sets_of_networks_read_differently():
    """Alternatives that go together must not read as if every combination were proved."""
    grid = [
        {"kind": say(kind), "shared": say(shared)} | ({"stride": say("a stride")} if has_stride else {})
        for kind, shared, has_stride in product("ab", "cd", (False, True))
    ]
    subsets = [[place for place in range(8) if bits >> place & 1] for bits in range(1, 256)]
    assert len({as_plain([networks.described([grid[place] for place in each])]) for each in subsets}) == 255
    assert len({networks.singled_out(grid, each) for each in subsets}) == 255


def test_a_fact_of_some_families_says_which():
    found = expressive.verify(
        "rank >= min(r0, M)**(N/2)", **CIRCUITS, layers="2..", rows="even-odd", shared="false|true"
    )
    proof = block(found.theorem(), "proof")
    assert "For unshared weights and" in proof and "For shared weights and" in proof
    assert proof.count("A routing uses channels") == 1


def test_a_rectified_score_does_not_have_its_largest_rank_almost_everywhere():
    circuit = {"pooling": "product", "rows": "left-right"}
    assert "Almost all weights give" in block(expressive.formula(**circuit).theorem(), "theorem")
    assert "lmost all" not in expressive.formula(**circuit, output_activation="relu(z)").theorem()


def test_a_list_is_called_a_finite_check():
    found = expressive.verify("rank <= mincut", **SMALL | {"templates": "2..3"}, workers=1)
    assert f"a finite check of {len(found.cases)} cases" in block(found.theorem(), "proof")


# The commands.


def test_a_certificate_for_all_sizes_gives_the_same_theorem(cli, tmp_path):
    ranges = "--pooling product --rows even-odd --layers 1.. --templates 1.. --channels 1.. --shared"
    proved = cli(f"verify rank==min(r0,M)**(N/2) {ranges} --latex --certificate", tmp_path / "all.json")
    assert proved.status == 0 and "By induction on $n$" in " ".join(proved.out.split())
    assert cli("check --latex", tmp_path / "all.json").out == proved.out


def test_what_is_not_proved_is_only_comments(cli, tmp_path):
    certificate = expressive.rank(SMALL).certificate()
    certificate["statement"] |= {"lower": "5", "upper": "5"}
    (tmp_path / "false.json").write_text(json.dumps(certificate))
    rejected = cli("check --latex", tmp_path / "false.json")
    undecided = cli("verify rank<=mincut --pooling product --max-cases 1 --latex")
    assert (rejected.status, undecided.status) == (1, 3)
    assert all(line.startswith("%") for line in (rejected.out + undecided.out).splitlines())


def test_the_status_and_the_json_stay(cli):
    refuted = cli("verify rank>=3 --pooling product --latex")
    assert refuted.status == 1 and "A counterexample" in refuted.out
    assert r"\begin{theorem}" in cli("formula --pooling product --latex").out
    assert r"\operatorname{rank}" in cli("formula --pooling product --latex --json").json["latex"]


def test_each_rule_is_accounted_for():
    assert finite.RULES.keys() == RULES.keys()
    found = expressive.check(expressive.rank(SMALL))
    assert re.findall(r"The rule \\texttt{(\w+)}", block(found.theorem(), "proof")) == list(found.rules)


# The formulas.


def random_formula(rng, depth):
    if depth == 0:
        return rng.choice(["N", "M", "L", "1", "2", "3"])
    forms = ["a + b", "a - b", "a * b", "a / b", "a // b", "a % b", "-a", "a ** c", "2 ** L / 2 * a"]
    form = rng.choice([*forms, "min(a, b)", "max(a, b)", "ceil(a)", "abs(a)"])
    parts = {"a": depth - 1, "b": rng.randrange(depth), "c": 0}
    return re.sub(r"\b[abc]\b", lambda part: f"({random_formula(rng, parts[part[0]])})", form)


def value(python, sizes):
    functions = {"F": Fraction, "floor": floor, "ceil": ceil}
    return eval(re.sub(r"\b\d+\b", r"F(\g<0>)", python), functions | sizes)


def read_back(latex):
    """The lines of a formula in Python, as a reader of the page would take them."""
    readings = {
        r"\\\\\[3pt\]": ";",
        r"\\(penalty\d+|Big[lr]|displaystyle|text{\w+ }|(begin|end){center})|\$": "",
        r"t_{(\d+)}": r"t\1",
        r"\\l(floor|ceil)": r"\1(",
        r"\\lvert": "abs(",
        r"\\r(floor|ceil|vert)": ")",
        r"\\frac{": "((",
        r"}{": ")/(",
        r"\\(cdot|,)": "*",
        r"\\bmod": "%",
        r"\\(min|max)": r"\1",
        r"\^{": "**((",
        r"}": "))",
    }
    for old, new in readings.items():
        latex = re.sub(old, new, latex)
    return [line.strip().rstrip(",") for line in latex.split(";")]


@pytest.mark.parametrize("seed", range(4))
def test_a_printed_formula_has_the_value_of_the_claim(seed):
    rng, compared = random.Random(seed), 0
    for _ in range(60):
        text = random_formula(rng, rng.randrange(1, 6))
        sizes = {name: Fraction(rng.randrange(2, 6)) for name in "NML"}
        try:
            expected = value(text, sizes)
            term = parse(f"{text} > 0").term.arguments[0].arguments[0]
        except (ZeroDivisionError, expressive.ExpressiveError):
            continue
        first, *named = read_back(block(as_latex(Theorem("", [], (tidied(term),), []), ()), "theorem"))
        parts = dict(line.split(" = ") for line in named)
        while re.search(r"t\d+", first):
            first = re.sub(r"t\d+", lambda name, parts=parts: f"({parts[name[0]]})", first)
        assert value(first, sizes) == expected, text
        compared += 1
    assert compared > 30


# With pdflatex.


def compiled(latex, columns, folder):
    """The text of the pages, once they are seen to have no error and no overfull box."""
    preamble = r"\usepackage{amsmath,amssymb,amsthm}\newtheorem{theorem}{Theorem}"
    document = (
        f"\\documentclass[{columns}]{{article}}{preamble}\\begin{{document}}\n{latex}\n\\end{{document}}"
    )
    (folder / "paper.tex").write_text(document, encoding="ascii")
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    run = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=300)
    assert run.returncode == 0, run.stdout[-2000:]
    assert re.findall(r"^Overfull.*\n.*", run.stdout, re.MULTILINE) == []
    return subprocess.check_output(["pdftotext", "-raw", "paper.pdf", "-"], cwd=folder, text=True)


def published():
    return expressive.verify().claims


def for_all_sizes():
    halves = {"rows": "left-right"}
    deep, long = CIRCUITS | {"layers": "1.."}, OPEN | halves | {"patches": "2.."}
    shallow = long | {"pooling": "product", "shared": True, "window": "global"}
    one_width = deep | halves | {"pooling": "max", "where": "rmin == rmax"}
    claims = [
        ("rank <= rlast*(rlast + 1)/2", "all", deep | halves | {"output_activation": "z**2"}),
        ("rank <= 2*M**(N/4)", "all", OPEN | {"pooling": "average", "rows": "even-odd", "layers": "2.."}),
        ("rank == min(r0, comb(M + N//2 - 1, N//2))", None, shallow),
        ("rank <= r0 + 1", "all", long | {"kind": "attention", "layers": 1}),
        ("dimension < parameters", None, deep),
        ("best_rank(channels=2*r0) >= best_rank", None, one_width),
    ]
    return [expressive.verify(claim, quantifier=quantifier, **keys) for claim, quantifier, keys in claims]


def formulas():
    kinds = [{"kind": "rnn", "pooling": "product", "layers": layers} for layers in (None, 2, 5)]
    kinds += [{"kind": "attention"}, {"kind": "attention", "layers": 3, "heads": 2, "positions": False}]
    kinds += [{"pooling": "product", "window": 3}, {"pooling": "product", "geometry": "recurrent"}]
    given = [{key: value for key, value in keys.items() if value is not None} for keys in kinds]
    return [expressive.formula(rows=rows, **keys) for keys in given for rows in ("left-right", "even-odd")]


def counterexamples():
    return [
        expressive.verify("rank >= min(r0, M)**(N//2)", rows="even-odd", pooling="max", patches="4..8"),
        expressive.verify("rank == mincut", pooling="product", shared=True, patches=4),
        expressive.verify("rank <= 10**30", **CIRCUITS | {"channels": 2}, rows="even-odd", layers="2.."),
        expressive.verify("rank <= 1", quantifier="all", cell="ssm", patches=2, channels=2, bias=True),
        expressive.verify("universal or efficiency(shared=true) == none", pooling="average", patches=4),
    ]


def certificates():
    net = SMALL | {"pooling": "max"}
    asked = [expressive.rank, expressive.universality, expressive.depth_efficiency, expressive.counterexample]
    return [
        *(ask(net) for ask in asked),
        expressive.dimension(SMALL),
        expressive.rank("examples/residual.toml"),
    ]


@pytest.mark.latex
@pytest.mark.parametrize("results", [published, for_all_sizes, formulas, counterexamples, certificates])
def test_theorems_fit_one_column_and_two(results, tmp_path):
    theorems = [result.theorem() for result in results()]
    assert all(r"\begin{theorem}" in theorem for theorem in theorems)
    for columns in ("onecolumn", "twocolumn"):
        compiled("\n\n".join(theorems), columns, tmp_path)


@pytest.mark.latex
def test_any_formula_fits_a_narrow_column(tmp_path):
    rng = random.Random(0)
    texts = [random_formula(rng, 6).replace("max", "comb") + " + rank" for _ in range(150)]
    texts += ["abs(" * 50 + "N" + ")" * 50, "N**" * 40 + "N", "9" * 300, f"sqrt(N**{'7' * 90})"]
    theorems = []
    for text in texts:
        try:
            theorems.append(Theorem("", [], say("Then {}.", parse(f"{text} > 0").term), [say("None.")]))
        except expressive.ExpressiveError:
            continue
    assert len(theorems) > 60
    compiled("\n\n".join(as_latex(theorem, ()) for theorem in theorems), "twocolumn", tmp_path)


@pytest.mark.latex
def test_users_text_stays_text(tmp_path):
    table = {"claim": "best_rank >= 1", "name": HOSTILE, "source": "W" * 150, **SMALL, "rows": "even-odd"}
    table |= {"activation": "max(z, z/10)", "layer": [{"name": "}$a_%", "window": "global"}]}
    (tmp_path / "claims.json").write_text(json.dumps({"claim": [table]}))
    latex = expressive.verify(tmp_path / "claims.json", workers=1).theorem()
    page = "".join(compiled(latex, "twocolumn", tmp_path).split())
    for text in (HOSTILE[: HOSTILE.index("K")], "[U+4E2D]", "W" * 150, "max(z,z/10)", "}$a_%"):
        assert "".join(text.split()) in page
