"""All that these tests know of the package beyond its public API, but for the evidence in handmade.py.

An *item* is one piece of evidence, as JSON data.
"""

from fractions import Fraction
from types import SimpleNamespace

import expressive
from expressive.analysis.check import _arb
from expressive.checker.core import facts, meter, replay
from expressive.checker.core.lowering import lower
from expressive.checker.core.reader import Rejected
from expressive.checker.rules import RULES
from expressive.checker.verdict import MALFORMED

RULE_NAMES = sorted(RULES)
WORK = 2_000_000  # A mutant may ask for any amount.
LARGE_NUMBER = 2**40


def fact_kinds():
    """The names of the classes of facts. Two of them are only bases of others."""
    classes = [
        each for each in vars(facts).values() if isinstance(each, type) and issubclass(each, facts.Fact)
    ]
    return {each.__name__ for each in classes} - {"Fact", "NotUniversal"}


def rule_of(data):
    """The rule of an item. None for any other part of a certificate."""
    return data.get("rule") if isinstance(data, dict) else None


def lowered(net):
    return lower(net.describe())


def derive(graph, item):
    """The facts that the item's rule returns, or none if it refuses. Each has its `kind` and its fields.

    Weights are in their JSON form, and a network is a mapping of its keys.
    """
    replay.rulebook.set(replay.Rulebook(RULES, {}))
    try:
        with meter.metered(meter.Meter(WORK, {"balls": _arb})):
            found = replay.replay(graph, [item])
    except (Rejected, meter.TooLarge, *MALFORMED):
        return []
    return [SimpleNamespace(kind=type(fact).__name__, **vars(fact)) for fact in found]


def witness(net, rows):
    """The weights behind the analyzer's lower bound, if it writes any."""
    write = expressive.rank(net, sorted(rows)).bracket.lower.witness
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
                # The rule ignores a weight outside a matrix that does not reach the score.
                if column < len(matrix[out]):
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
