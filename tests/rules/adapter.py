"""All that these tests know of the package beyond its public API, but for the evidence in handmade/.

An *item* is one piece of evidence, as JSON data.
"""

from fractions import Fraction
from types import SimpleNamespace

import numpy as np

import expressive
from expressive.analysis.encoding import encode
from expressive.analysis.migration import version2
from expressive.checker import facts
from expressive.checker.certificate import MALFORMED
from expressive.checker.errors import Rejected, TooLarge
from expressive.checker.graph.cuts import least_cut
from expressive.checker.graph.graph import build
from expressive.checker.graph.widening import widening_of
from expressive.checker.meter import Meter, metered
from expressive.checker.reader import Context, read_facts
from expressive.checker.rules.limit import limit_network
from expressive.checker.rules.table import RULES
from expressive.checker.statements.realizes import Bottleneck, narrowed
from expressive.checker.statements.tensors import Submatrix

# A bottleneck is part of a statement. It is offered as if it were a rule, whose fact is `TooNarrow`.
BOTTLENECK = "narrow"
RULE_NAMES = sorted([*RULES, BOTTLENECK])
WORK = 2_000_000  # A mutant may ask for any amount.
LARGEST_TENSOR = 4096
LARGE_NUMBER = 2**40
REFUSALS = (Rejected, TooLarge, *MALFORMED)


def fact_kinds():
    classes = [
        each for each in vars(facts).values() if isinstance(each, type) and issubclass(each, facts.Fact)
    ]
    return {each.__name__ for each in classes} - {"Fact", "ForAllWeights"} | {"TooNarrow"}


def rule_of(data):
    """The rule of an item. None for any other part of a certificate."""
    return data.get("rule") if isinstance(data, dict) else None


def variety_of(item):
    """Minors differ so much that those in balls, and those that show universality, get their own mutants.

    So do splits and blocks.
    """
    if item["rule"] == "cut":
        return bool(item["split"])
    if item["rule"] == "routing":
        return bool(item["plan"].get("blocks"))
    if item["rule"] != "minor":
        return None
    if item["matrix"]["kind"] in ("all_scores", "positive_score"):
        return "universal"
    return item["arithmetic"]["kind"]


def derive(net, item):
    """The facts that the item's rule returns, or none if it refuses. Each has its `kind` and its fields.

    Weights are in their JSON form, and a network is a mapping of its keys.
    """
    try:
        with metered(Meter(WORK)):
            if item["rule"] == BOTTLENECK:
                return _bottleneck(net, item)
            found = _facts(net, [item]).of(facts.Fact)
    except REFUSALS:
        return []
    return list(map(_plain, found))


def _facts(net, items):
    return read_facts({"network": net.describe(), "evidence": items}, Context(RULES, {}))


def _plain(fact):
    fields = dict(vars(fact))
    if "rows" in fields:
        fields["rows"] = frozenset(fact.rows)
    if fields.get("weights") is not None:
        fields["weights"] = fact.weights.describe()
    if "templates" in fields:
        fields |= {"block": fact.templates.block, "templates": encode(fact.templates.values)}
    if "other" in fields:
        fields["other"] = fact.other.describe()
    return SimpleNamespace(kind=type(fact).__name__, **fields)


def _bottleneck(net, item):
    """It is offered with a random tensor, whose minors are not singular."""
    graph, layer, rows = build(net), item["layer"], tuple(item["rows"])
    if net.templates**net.size > LARGEST_TENSOR:
        return []
    tensor = np.random.default_rng(0).integers(0, 999, (net.templates,) * net.size).astype(object)
    narrow = _facts(narrowed(graph, layer, item["channels"]), item["bounds"])
    channels = Bottleneck(layer, narrow, rows, Submatrix(*item["submatrix"])).too_few(graph, tensor)
    return [SimpleNamespace(kind="TooNarrow", **item | {"rows": frozenset(rows), "channels": channels})]


def tree_of(net):
    """The children of each inner vertex and the width of each site, or None if the network is no tree."""
    graph = build(net)
    return (graph.tree.children, graph.site_channels) if graph.is_tree else None


def widened(net, width):
    """The network that a fact about universality names."""
    return expressive.Network(**widening_of(build(net)).at_least(width).said)


def least_cut_of(net, rows):
    return least_cut(build(net), tuple(rows)).cost


def limit_of(net, activations):
    """The keys of the network that a limit must be about, or the network's own if it has none."""
    try:
        return limit_network(build(net), activations).describe()
    except REFUSALS:
        return net.describe()


def from_version_2(network, item):
    """The network and the item, as the migration rewrites them. None if it refuses."""
    try:
        if item["rule"] == "embedding":
            inner = {"network": network, "evidence": []}
            embedded = {
                "rule": "embed",
                "inner": inner,
                "places": item["places"],
                "patches": None,
                "rows": None,
            }
            return item["network"], embedded
        if item["rule"] == BOTTLENECK:
            keys = narrowed(build(expressive.Network(**network)), item["layer"], item["channels"]).describe()
            return network, item | {"bounds": version2.translated_evidence(keys, item["bounds"])}
        return network, version2.translated_evidence(network, [item])[0]
    except REFUSALS:
        return None


def witness(net, rows):
    """The weights behind the analyzer's lower bound, if it writes any."""
    write = expressive.rank(net, sorted(rows)).witness
    if write is None:
        return None
    weights = write().describe()
    if net.outputs > 1:  # The answer is about one score alone.
        weights["output"] = [weights["output"]] * net.outputs
    return weights


def is_comparison(data):
    """Whether this is an item whose weights are polynomials in a large number."""
    return rule_of(data) == "triangular"


def compared_weights(item, shapes):
    """The weights of such an item, at one large number. None for any other item."""
    if not is_comparison(item):
        return None
    slots = [[[[0] * columns for _ in range(rows)] for rows, columns in slot] for slot in shapes]
    for matrices, terms in zip(slots, item["weights"]):
        for index, out, column, coefficient, power in terms:
            for matrix in matrices if index is None else [matrices[index]]:
                matrix[out][column] += Fraction(coefficient) * Fraction(LARGE_NUMBER) ** power
    return {"layers": slots[:-1], "output": slots[-1][0]}


def compared_digits(item):
    """The inputs that such an item names: a background, and digits that vary independently on it.

    A digit has a list of settings for the rows, and one for the columns. A setting maps patches to templates.
    """

    def settings(patches, alphabet):
        changes = [[], *item["alphabets"][alphabet]]
        return [{patches[place]: template for place, template in change} for change in changes]

    return item["background"], [[settings(*side) for side in digit] for digit in item["digits"]]
