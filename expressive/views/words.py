"""Numbers, networks and partitions as people read them."""

import json
from collections.abc import Iterable, Sequence
from decimal import Decimal
from hashlib import sha256
from itertools import groupby
from math import log, log10

from expressive.checker.description.architectures.layer_list import LayerList
from expressive.checker.description.keys import EACH_LAYER
from expressive.checker.graph.partition import Rows
from expressive.checker.operators.operator import Operator
from expressive.inputs.network import Network
from expressive.inputs.partition import named_partitions, partition_name

ANSWERS = {True: "yes", False: "no", None: "unknown"}
QUANTIFIERS = {"weights": "these weights", "almost-all": "almost all weights", "best": "some weights"}
LONGEST_HELD = 64  # The bits of the longest weight that a framework holds.

ON_TEMPLATES = "inputs built from the templates"
ALMOST_ALL = '"Almost all weights" leaves out a set of zero volume, which random weights miss.'
RANK_OF_A_PARTITION = (
    "A partition splits the patches into two sides. Its rank is that of the table of scores "
    "in which one side picks the row, and the other the column."
)

_IN_FULL_BELOW = 10**15
_LONGEST_VALUE = 60  # In characters.
_COUNTED = {"layer": "layer table", "edges": "edge", "trees": "tree"}
_KINDS = {"rnn": "Recurrent network", "attention": "Attention network", "gnn": "Graph network"}
_CELLS = {"elman": "Elman cell", "gru": "GRU cell", "lstm": "LSTM cell", "ssm": "state-space cell"}
_IN_THE_START = (
    "name",
    "kind",
    "cell",
    "patches",
    "templates",
    "shared",
    "channels",
    "pooling",
    "activation",
    "weight_bits",
)


def _magnitude(value: int) -> str:
    exponent, fraction = divmod(log10(abs(value)), 1)
    mantissa, carry = f"{10**fraction:.2e}".split("e")
    return f"{'-' if value < 0 else ''}{mantissa}e{int(exponent) + int(carry)}"


def _exactly(value: int) -> str | None:
    """In full, or as a power if it is huge. Other huge numbers have no short form that is exact."""
    if abs(value) < _IN_FULL_BELOW:
        return f"{value:,}"
    for base in range(2, 4097):
        logarithm = log(abs(value), base)
        power = round(logarithm)
        if abs(logarithm - power) < 1e-6 and value - base**power in (0, 1):
            return f"{base}^{power}{'' if value == base**power else ' + 1'}"
    return None


def brief(value: int) -> str:
    """A number in one form only: 6,561, or 3^1024, or about 6.14e26."""
    return _exactly(value) or f"about {_magnitude(value)}"


def amount(value: int | str) -> str:
    """A number that stands alone. A huge power is followed by its magnitude."""
    if isinstance(value, str):
        return value
    text = brief(value)
    return f"{text} (about {_magnitude(value)})" if "^" in text else text


def ends(lower: int, upper: int) -> tuple[str, str]:
    """The two ends of a bracket. Where rounding would hide that they differ, one is told from the other.

    >>> ends(2**150 - 1024, 2**150)
    ('2^150 - 1,024', '2^150')
    >>> ends(10**45 + 7, 10**45 + 9)
    ('about 1.00e45', 'that plus 2')
    """
    are_rounded_alike = _IN_FULL_BELOW <= lower < upper and _magnitude(lower) == _magnitude(upper)
    if not are_rounded_alike or (_exactly(lower) and _exactly(upper)):
        return brief(lower), brief(upper)
    gap = brief(upper - lower)
    if _exactly(upper):
        return f"{brief(upper)} - {f'({gap})' if ' ' in gap else gap}", brief(upper)
    return brief(lower), f"that plus {gap}"


def between(lower: int, upper: int) -> str:
    """A bracket in a table: "81", or "35 to 36"."""
    return amount(lower) if lower == upper else " to ".join(ends(lower, upper))


def somewhere_between(lower: int, upper: int) -> str:
    """A bracket after the word "is": "81", or "between 35 and 36"."""
    return amount(lower) if lower == upper else "between {} and {}".format(*ends(lower, upper))


def chance_below(probability: float) -> str:
    """A bound on a probability, rounded up to one digit.

    >>> chance_below(557 * 3e-10), chance_below(0.095)
    ('a chance below 2e-7', 'a chance below 0.1')
    """
    exact = Decimal(max(probability, 1e-300))  # A tiny bound may have been rounded to 0.
    unit = Decimal(10) ** exact.adjusted()
    bound = ((exact // unit + 1) * unit).normalize()
    return f"a chance below {bound:{'f' if bound >= Decimal('0.001') else 'e'}}"


def in_a_list(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]


def counted(value: int, noun: str, plural: str = "") -> str:
    return f"{brief(value)} {noun if value == 1 else plural or noun + 's'}"


def long_weights(bits: int) -> str:
    return (
        f"Caution: a lower bound here uses weights of about {bits:,} bits, too long for ordinary hardware. "
        "To allow only short weights, give --weight-bits 8."
    )


def sides(shape: Iterable[object]) -> str:
    """Such as "8x8", or "8" for one axis."""
    return "x".join(map(str, shape))


def configuration(net: Network) -> str:
    """Such as "ReLU with max pooling", or "GRU cell"."""

    def names(operators: list[Operator]) -> str:
        return " and ".join(dict.fromkeys("ReLU" if each.name == "relu" else each.name for each in operators))

    if net.kind == "attention":
        return "no softmax"
    activations = names([layer.activation for layer in net.layers])
    if net.cell in _CELLS:
        return _CELLS[net.cell] + (f" with {activations} activation" if "activation" in net else "")
    poolings = [layer.pooling for layer in net.layers if layer.pooling.name != "none"]
    return f"{activations} with {names(poolings) or 'no'} pooling"


def _cell(net: Network, operators: bool) -> str:
    """The pooled cell. It activates before it pools, so it is no Elman cell, tanh(A h[t-1] + B x[t]).

    An operator is named only where all layers have it, and it has a name and not a formula.
    """

    def name(role: str, used: set[str]) -> str:
        return min(used) if operators and len(used) == 1 and min(used).isidentifier() else role

    activation = name("activation", {layer.activation.name for layer in net.layers})
    pooling = name("pooling", {layer.pooling.name for layer in net.layers})
    terms = ["A h[t-1]", "B x[t]"]
    if any(layer.bias for layer in net.layers):
        terms = ["A h[t-1] + a", "B x[t] + b"]
    if activation != "linear":
        terms = [f"{activation}({term})" for term in terms]
    return f"cell h[t] = {pooling}({', '.join(terms)})"


def headline(net: Network, operators: bool = True) -> str:
    """One line that tells the network from any other: its sizes, its operators, and every other key it sets.

    Such as "Deep network: 8 patches, 3 templates, 3 hidden layers of 4 channels, ReLU with max pooling".
    It is without `operators` above answers that vary them.
    """
    kind = _KINDS.get(net.kind) or ("Shallow network" if len(net.layers) == 1 else "Deep network")
    if isinstance(net.architecture, LayerList) and net.architecture.links.loops:
        kind = _KINDS["rnn"]
    patches = f"{sides(net.shape)} patches" if len(net.shape) > 1 else counted(net.size, "patch", "patches")
    layers = counted(len(net.layers), "hidden layer")
    if len(set(net.channels)) == 1:
        layers += f" of {counted(net.channels[0], 'channel')}"
    parts = [patches, counted(net.templates, "template"), layers]
    if operators or net.cell in _CELLS:
        parts.append(configuration(net))
    if net.kind == "rnn" and net.cell == "pooled":
        parts.append(_cell(net, operators))
    if net.weight_bits:
        parts.append(f"weights of {net.weight_bits:,} bits")
    parts += [*_sharing(net), *_other_keys(net)]
    if net.score:
        parts.append(f"score {net.score.output} of its {net.score.of.outputs:,} scores, taken alone")
    return f"{net.name or kind}: {', '.join(parts)}"


def _sharing(net: Network) -> list[str]:
    """A table of a layer list may overrule the top of the file."""
    tables = net.architecture.tables if isinstance(net.architecture, LayerList) else ()
    shared = {table.shared for place, table in enumerate(tables) if table.owner == place} or {net.shared}
    if not any(shared):
        return []
    return ["shared weights" if all(shared) else "shared weights in some layers"]


def _other_keys(net: Network) -> list[str]:
    """The keys that the start of a heading leaves open. An id, which is a digest, stands for long ones."""
    shown, needs_id = [], False
    for key, value in net.items():
        values: list[object] = [value]
        if key in EACH_LAYER and isinstance(value, list):
            values = [sides(entry) if isinstance(entry, list) else entry for entry in value]
        are_alike = all(entry == values[0] for entry in values)
        if are_alike and (key in _IN_THE_START or (key == "window" and values[0] == 2)):
            continue
        word = key.replace("_", " ")
        text = by_runs(values) if key in EACH_LAYER else str(value).replace(" ", "")
        if are_alike and isinstance(values[0], bool):
            shown.append(word if values[0] else f"no {word}")
        elif len(text) > _LONGEST_VALUE or key == "layer":
            needs_id = True
            if key in _COUNTED and isinstance(value, list):
                shown.append(counted(len(value), _COUNTED[key]))
        else:
            shown.append(f"{word} {text}")
    if needs_id:
        described = json.dumps({key: value for key, value in net.items() if key != "name"})
        shown.append(f"network id {sha256(described.encode()).hexdigest()[:8]}")
    return shown


def by_runs(values: Sequence[object]) -> str:
    """A value for each layer, such as "4,2" or "2 (62 layers),1"."""
    runs = [(value, len(list(run))) for value, run in groupby(values)]
    if len(runs) == 1:
        return str(values[0])
    texts = []
    for value, count in runs:
        texts += [f"{value} ({count:,} layers)"] if count > 3 else [str(value)] * count
    return ",".join(texts).replace("True", "yes").replace("False", "no")


def _row_patches(rows: Rows) -> str:
    return ",".join(map(str, rows[:12])) + (f",... ({len(rows):,} patches)" if len(rows) > 12 else "")


def partition(net: Network, rows: Rows) -> str:
    """A partition's names, or else its row patches."""
    names = [name for name, named in named_partitions(net).items() if named == rows]
    return " = ".join(names) or f"rows {_row_patches(rows) or 'none'}"


def two_sides(net: Network, rows: Rows, unit: str = "patches") -> str:
    """What a partition sets apart, such as "even-odd: patches 0,2 against the others"."""
    split = f"{unit} {_row_patches(rows)} against the others" if rows else f"no {unit} against all of them"
    name = partition_name(net, rows)
    return f"{name}: {split}" if name else split
