"""Theorems about finitely many networks: a counterexample, listed cases, and a certificate's statement."""

from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction

from expressive.analysis.check import Check, replayed
from expressive.analysis.depth import rival_of
from expressive.checker.errors import Rejected
from expressive.checker.graph.partition import Rows
from expressive.checker.graph.weights import Matrix, Weights, dense
from expressive.checker.sizes.family import SizeRange, read_row_pattern
from expressive.checker.sizes.knowledge import DEPEND_ON_WEIGHTS
from expressive.checker.sizes.terms import Term, apply
from expressive.checker.sizes.widths import is_width
from expressive.checker.words import spell
from expressive.claims.cases.architectures import AllPartitions, Case, CaseArchitecture
from expressive.claims.cases.listed import ListedCases
from expressive.claims.cases.ranges import alternatives
from expressive.claims.cases.variants import case_of
from expressive.claims.judge import Between
from expressive.claims.language import Question
from expressive.claims.quantities import score_graph
from expressive.claims.verification import Verification
from expressive.inputs.network import Network
from expressive.inputs.partition import named_partitions
from expressive.views.theorem import networks
from expressive.views.theorem.latex import Theorem
from expressive.views.theorem.networks import Features
from expressive.views.theorem.notation import WEIGHTS, concluded, with_notation
from expressive.views.theorem.prose import Code, Math, Text, between, clause, joined, listed, network_of, say
from expressive.views.words import counted

_MOST_WEIGHTS, _WIDEST_MATRIX = 150, 30  # Of those that are printed. A width is in characters.
_LARGEST_IN_FULL = 10**30
RULES = {
    "minor": "computes that a square submatrix of scores, or of their derivatives, is not singular",
    "span": "checks that a few rows or columns span all others",
    "routing": "checks a plan for weights that match values from the two sides in the nodes of a tree",
    "triangular": "checks weights under which the score compares the two sides as numbers",
    "tiles": "multiplies the ranks of small parts of the input",
    "closed_form": "applies a theorem on the rank of recurrent or attention networks",
    "cut": "bounds the rank by the widths of nodes that part the rows from the columns",
    "counting": "bounds the rank by counting what can pass from one side to the other",
    "monomials": "bounds the rank by counting the monomials of the score",
    "dimension": "bounds the dimension by counting weights or coefficients",
    "lookup": "checks that the network can test for each input, and so look up any tensor",
    "recovery": "checks that the last layer determines the input",
    "relation": "checks a relation that the scores obey under all weights",
    "interaction": "finds patches that never meet in one term of the score",
    "family": "applies a theorem on how the rank grows with the number of patches",
    "box": "checks what the network computes throughout a box of weights",
    "embed": "checks that one network becomes another under some of its weights",
    "limit": "carries a bound over from the network that smooth activations tend to",
    "activated": "carries a bound over from the score before its activation",
}


def of_certificate(result: Check) -> Theorem:
    proof = result.proof()
    net = proof.facts.graph.net
    statement = [networks.described([networks.of_network(net)]), say("{}", " ".join(proof.words.split()))]
    told = joined(["This is what a certificate states.", _account(result), result.migration or ""])
    return with_notation(net.name or "", statement, [told])


def _account(result: Check) -> Text:
    checker = "The checker of the package expressive rebuilt the network from its description, and "
    if not result.rules:
        return say(checker + "confirmed this directly.")
    rules = [say("The rule {} {} (proofs/{}.md).", Code(rule), RULES[rule], rule) for rule in result.rules]
    return joined([checker + "replayed the certificate, whose evidence is not repeated here.", *rules])


def of_counterexample(result: Verification, title: str) -> Theorem:
    found, question = result.counterexample, result.stated.question
    assert found is not None
    formula = question.formula.term
    weights = "all weights in a box of positive volume" if found.box else WEIGHTS[found.of]
    statement = [
        networks.described([networks.of_network(found.network) | networks.of_rows(found.rows)]),
        *dict.fromkeys(_others(question, Case(found.network, found.rows))),
        say("It meets the condition that {}.", clause(question.where.term)) if question.where else (),
        concluded(formula, weights, "it is false that "),
    ]
    if formula.names & DEPEND_ON_WEIGHTS:
        statement.append(say("This refutes the claim that it holds for {}.", WEIGHTS[question.quantifier]))
    is_one_point = found.of == "some" and not found.box
    proof = [
        say(
            "{} With such values the formula is false.",
            _values(found.values, "these weights" if is_one_point else weights),
        )
    ]
    if found.box or is_one_point:
        start = "The certificate records the box, which lies around" if found.box else "Take"
        proof.insert(0, say("{} {}.", start, _witness(found.weights)))
    return with_notation(title, statement, [*proof, _account(replayed(result.certificate()))])


def _witness(weights: Weights | None) -> Text:
    recorded = say("the weights that the certificate gives")
    if weights is None:
        return recorded
    if weights.F is not None:
        return say("{}, which first map each template to a vector of features", recorded)
    if sum(matrix.shape[0] * matrix.shape[1] for slot in weights.matrices for matrix in slot) > _MOST_WEIGHTS:
        return recorded
    *hidden, output = slots = [list(map(_matrix, slot)) for slot in weights.matrices]
    if not all(map(all, slots)):
        return recorded
    return say(
        "these weights. From the input up, the hidden maps are {}. The output map is {}. A map has one "
        "matrix for each position, or one for all, and any bias is its last column",
        joined((joined(slot, ", ") for slot in hidden), "; then "),
        *output,
    )


def _matrix(matrix: Matrix) -> Text:
    """It is empty if the matrix is too large for a column."""
    rows = [[spell(Fraction(entry)) for entry in row] for row in dense(matrix).tolist()]
    if sum(max(map(len, column)) + 1 for column in zip(*rows)) > _WIDEST_MATRIX or len(rows) > _WIDEST_MATRIX:
        return ()
    body = r" \\ ".join(" & ".join(row) for row in rows)
    return (Math(rf"\left(\begin{{smallmatrix}} {body} \end{{smallmatrix}}\right)"),)


def _values(values: Mapping[str, Between | bool | str], weights: str) -> Text:
    said = [
        say("{} for {}", bounds, weights) if name in DEPEND_ON_WEIGHTS else bounds
        for name, value in values.items()
        if (bounds := _value(Term(name), value))
    ]
    return say("Here {}.", listed(said)) if said else ()


def _value(name: Term, value: Between | bool | str) -> Text:
    if isinstance(value, bool):
        return clause(name if value else apply("Not", name))
    if isinstance(value, str):
        return () if value == "unknown" else clause(name.equals(Term(value)))
    lower, upper = value.lower, value.upper
    if any(isinstance(end, int) and end >= _LARGEST_IN_FULL for end in (lower, upper)):
        ends = [end if isinstance(end, str) else spell(end) for end in dict.fromkeys((lower, upper))]
        return say("{} is {}{}", name, "between " if len(ends) > 1 else "", listed(ends))
    if upper == "infinite" != lower:
        return say("{}", name >= Term(lower))
    return say("{}", between(Term(lower), name, Term(upper)))


def of_listed_cases(result: Verification, title: str) -> Theorem:
    question, cases = result.stated.question, result.stated.cases
    assert isinstance(cases, ListedCases)
    features, others = [], []
    has_several_sizes = len({net.size for net, _ in cases.networks}) > 1
    # One case stands for each architecture. It must meet `where`, or its other networks may not exist.
    rows_of = {case.network: case.rows for case in result.cases}
    examples = {id(each): (net, each) for net, each in cases.networks if net in rows_of}
    for net, architecture in examples.values():
        own = networks.of_network(net) | {"channels": _widths(architecture)}
        if has_several_sizes and _layers_follow_from_patches(net):
            own["layers"] = networks.AS_MANY_LAYERS
        for rows in _partitions(architecture, result):
            features.append(own | rows)
            others.append(list(_others(question, Case(net, rows_of[net]))))
    statement = [
        networks.described(features),
        say("Combinations that make no network are left out.") if cases.left_out else (),
        *networks.where_true(features, others),
        say("Suppose that {}.", clause(question.where.term)) if question.where else (),
        concluded(question.formula.term, WEIGHTS[question.quantifier]),
    ]
    last = result.cases[-1]
    proof = say(
        "This is a finite check of {}{}, and says nothing of other sizes. In each, the checker of the "
        "package expressive accepted a certificate of bounds on the quantities of the claim{}. The claim was "
        "then evaluated on these bounds in exact arithmetic, outside the checker.",
        counted(len(result.cases), "case"),
        " (a partition may stand for its transpose)" if "all" in result.ranges.get("rows", "") else "",
        ", or of a theorem that compares the networks" if question.formula.variants else "",
    )
    values = _values(last.values, WEIGHTS[last.of]) if len(result.cases) == 1 else ()
    return with_notation(title, statement, [joined([proof, values])])


def _layers_follow_from_patches(net: Network) -> bool:
    has_lists = any(isinstance(net[key], list) for key in net if key not in ("patches", "channels"))
    pools_windows = isinstance(net.get("window"), int) and net.get("pooling") != "none"
    return pools_windows and not has_lists and "layers" not in net.said


def _widths(architecture: CaseArchitecture) -> Text:
    ranges = architecture.widths.ranges
    if not ranges:
        return say("the widths that the list of layers gives")
    text = networks.of_widths([SizeRange(widths[0], widths[-1]) for widths in ranges])
    if any(widths.step > 1 for widths in ranges):
        text = say("{}, in steps of {}", text, listed(widths.step for widths in ranges))
    return (
        text
        if all(architecture.widths.takes_channels)
        else say("{} that has weights and no width of its own", text)
    )


def _partitions(architecture: CaseArchitecture, result: Verification) -> list[Features]:
    """By the names that they were given, where they have some."""
    if isinstance(architecture.partitions, AllPartitions):
        return [networks.of_rows("all")]
    given = (
        named_partitions(architecture.sample)
        if result.only_named_rows
        else alternatives(result.ranges.get("rows"))
    )
    return _named_if_possible(given, architecture.partitions)


def _named_if_possible(given: Iterable[object], rows: Iterable[Rows | None]) -> list[Features]:
    try:
        return [networks.of_rows(read_row_pattern(each)) for each in given]
    except Rejected:
        return list(map(networks.of_rows, rows))


def _others(question: Question, case: Case) -> Iterator[Text]:
    """The other networks that the claim speaks of in this case: those with changed keys, and the rivals."""
    own = networks.of_network(case.network)
    for name in sorted(question.names):
        variant = question.variant(name)
        net, rows = case_of(variant, question, case)
        if variant.network or variant.changes:
            typed = dict(question.networks[variant.network] if variant.network else {}) | dict(
                variant.changes
            )
            features = networks.changes(own, networks.of_network(net), also=typed)
            # The case stands for all its widths. What may follow from those is said only as it was typed.
            formulas = {key: value for key, value in typed.items() if isinstance(value, Term)}
            by_widths = any(is_width(size) for value in formulas.values() for size in value.names)
            for key in networks.SIZES if by_widths else ["channels"]:
                if key not in typed:
                    features.pop(key, None)
            features |= {key: networks.feature(key, value) for key, value in formulas.items()}
            if "rows" in typed:
                features |= _named_if_possible([typed["rows"]], [rows])[0]
            yield networks.introduced(name, features)
        if variant.name in ("shallow_channels", "efficiency"):
            yield _rival(name, net, question)


def _rival(name: str, net: Network, question: Question) -> Text:
    rival = rival_of(score_graph(net), question.rival)
    assert rival is not None, "a claim that names the rival is not decided without one"
    phrases = [networks.feature("layers", len(rival.net.layers)), *networks.of_keys(rival.net).values()]
    return say("The rival of {} has {}.", network_of(name), listed(phrases))
