"""Numbers, lists and networks in a sentence. Nothing is left out without saying so."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import count, groupby

import numpy as np

from .description.architectures.layer_list import INPUT, LayerList, LayerTable
from .description.architectures.layer_list.sources import STEP_BACK
from .description.architectures.mixed_trees import MixedTrees
from .description.description import Description
from .description.trees import PoolingTree
from .exact import Json, Number, digits
from .graph.partition import Rows
from .graph.short_weights import short_range
from .graph.weights import Numbers

LONGEST_LIST = 400  # In characters.
_LONGEST_NUMBER = 30  # In digits.
_SHORTEST_RUN = 5  # A shorter run of equal or evenly spaced entries is written out.


def spell(value: Number) -> str:
    """A number in full or, if it is long, its first digits and how many it has."""
    if value.denominator > 1:
        return f"{spell(value.numerator)}/{spell(value.denominator)}"
    text = digits(value)
    return text if len(text) <= _LONGEST_NUMBER else f"{text[:4]}... ({len(text.lstrip('-'))} digits)"


def between(lower: int, upper: int) -> str:
    return spell(lower) if lower == upper else f"between {spell(lower)} and {spell(upper)}"


def digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:16]


def whole_or_named(text: str, size: str) -> str:
    """A long list of indices is not cut, since its start may mislead. It is named by a digest instead."""
    return text if len(text) <= LONGEST_LIST else f"listed in the certificate ({size}, digest {digest(text)})"


def describe_rows(rows: Rows) -> str:
    """Evenly spaced patches are written as 0, 2, ..., 62."""
    steps = np.diff(rows)
    turns = np.flatnonzero(steps[1:] != steps[:-1]) + 1  # Where the step to the next patch changes.
    parts, start = [], 0
    for end in [*turns.tolist(), len(rows) - 1]:
        if end - start + 1 >= _SHORTEST_RUN:
            parts.append(f"{rows[start]}, {rows[start + 1]}, ..., {rows[end]}")
            start = end + 1
        else:
            parts += map(str, rows[start:end])
            start = max(start, end)
    parts += map(str, rows[start:])
    return whole_or_named(f"[{', '.join(parts)}]", f"{len(rows)} of them")


def describe_tensor(tensor: Numbers) -> str:
    """A small tensor in full, and a large one by a digest of its entries in hexadecimal, such as `-1f/2`."""
    ratios = [entry.as_integer_ratio() for entry in tensor.ravel().tolist()]
    if len(ratios) <= 16 and all(max(abs(top), bottom) < 10**6 for top, bottom in ratios):
        listed = ", ".join(str(top) if bottom == 1 else f"{top}/{bottom}" for top, bottom in ratios)
        return f"the tensor with the entries {listed}"
    text = " ".join(f"{top:x}/{bottom:x}" for top, bottom in ratios)
    return f"the tensor in the certificate ({len(ratios)} entries, digest {digest(text)})"


def describe_bits(bits: int) -> str:
    entries = short_range(bits)
    return f"an integer from {spell(entries.start)} to {spell(entries.stop - 1)}"


def describe_network(net: Description) -> str:
    """Every key with its value. Names are free text, so they are left out, and layers are numbered."""
    return ", ".join(f"{name} {_describe_key(net, name)}" for name in net if name != "name")


def _describe_key(net: Description, name: str) -> str:
    architecture = net.architecture
    if name == "weight_bits" and net.weight_bits:
        return f"{net.weight_bits} (each entry of a hidden matrix is {describe_bits(net.weight_bits)})"
    if name == "tree" and net.tree:
        return _describe_tree(net.tree)
    if name == "trees" and isinstance(architecture, MixedTrees):
        return " and ".join(map(_describe_tree, architecture.trees))
    if name == "layer" and isinstance(architecture, LayerList):
        tables = map(_describe_table, count(), architecture.tables, architecture.written_tables())
        return f"[{', '.join(tables)}]"
    return describe_value(name, net[name])


def describe_keys(keys: Mapping[str, Json]) -> str:
    return ", ".join(f"{name} {describe_value(name, value)}" for name, value in keys.items())


def describe_value(name: str, value: Json) -> str:
    """The value of a key that a description has accepted."""
    if isinstance(value, str):
        # Many spaces, or a carriage return, could hide a part of an operator or of the sentence.
        return "".join(value.split()).replace(",", ", ")
    if not isinstance(value, Sequence):
        return str(value)
    parts = []
    for text, run in groupby(describe_value(name, entry) for entry in value):
        equal = list(run)
        parts += [f"{text} ({len(equal)} times)"] if len(equal) >= _SHORTEST_RUN else equal
    listed = f"[{', '.join(parts)}]"
    return whole_or_named(listed, f"{len(value)} entries") if name in ("take", "edges") else listed


def _describe_table(index: int, table: LayerTable, keys: dict[str, Json]) -> str:
    keys.pop("name", None)
    if "from" in keys:
        keys["from"] = [
            f"{'input' if source == INPUT else source}{STEP_BACK if steps_back else ''}"
            for source, steps_back in zip(table.feed.sources, table.feed.steps_back)
        ]
    if "weights" in keys:
        keys["weights"] = table.owner
    return f"({describe_keys({'number': index, **keys})})"


def _describe_tree(tree: PoolingTree) -> str:
    return whole_or_named(tree.text.replace(",", ", "), f"{tree.patches} patches")
