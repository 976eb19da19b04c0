"""Drafts as a network: the plain keys for a chain of layers or of cells, and otherwise a `layer` list.

A model with one input channel gets two templates, the values 0 and 1. The first is called *blank*, since the
model has no weights for it. Each `blank` below says whether the network is to have that template.
"""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from typing import cast

import numpy as np

from expressive.checker.description.architectures.cells import Cell
from expressive.checker.description.architectures.layer_list.sources import STEP_BACK
from expressive.checker.description.keys import EACH_LAYER, KEYS
from expressive.inputs.network import Network
from expressive.interop.drafts import GATHERING, DraftTable, Lazy, Recurrence, fused
from expressive.interop.model import ScoreNetworks

_NEUTRAL = {"activation": "linear", "pooling": "none"}


@dataclass(frozen=True)
class Tables:
    """The input, the hidden layers and the output map."""

    input: DraftTable
    hidden: tuple[DraftTable, ...]
    output: DraftTable
    output_is_added: bool  # Whether the model's scores are just the channels of the last hidden layer.

    @property
    def has_free_factor(self) -> bool:
        """Whether the output map lets the network compute more than the model."""
        return self.output_is_added and not self.hidden[-1].is_affine

    @cached_property
    def ties(self) -> dict[DraftTable, DraftTable]:
        """For each draft that uses the matrix of an earlier one, that draft."""
        first: dict[Hashable, DraftTable] = {}
        tied = (draft for draft in self.hidden if draft.tied)
        owners = {draft: first.setdefault((draft.constant, draft.origin), draft) for draft in tied}
        return {draft: owner for draft, owner in owners.items() if owner is not draft}

    @property
    def _parts(self) -> list[DraftTable]:
        return [part for draft in self.hidden for part in draft.parts]

    @property
    def owners_of_weights(self) -> list[DraftTable]:
        """The drafts with matrices of their own, one for each slot of the network."""
        weighted = (draft for draft in (*self._parts, self.output) if "linear" in draft.stages)
        return [draft for draft in weighted if draft not in self.ties]

    @property
    def _has_free_blank(self) -> bool:
        """Whether weights on the value 0 add nothing. A bias stands in for them, unless there is padding."""
        readers = [draft for draft in self._parts if self.input in draft.sources]
        return all(_takes_weights_in(each) and each.shift and not each.is_padded for each in readers)

    def network(self, blank: bool = False) -> Network:
        templates = 2 if blank else self.input.channels
        keys = {"patches": self.input.shape, "templates": templates, "shared": True}
        keys |= {"outputs": self.output.channels, "output_bias": bool(self.output.shift)}
        drops_blank = blank and not self._has_free_blank
        if not drops_blank and all(map(_follows, (self.input, *self.hidden), self.hidden)):
            return Network(**keys, **_plain_keys([_keys(draft) for draft in self.hidden]))
        if not drops_blank and (stack := self._stack_of_cells()):
            return Network(**keys, **stack)
        return Network(**keys, activation="linear", layer=self._layer_list(drops_blank))

    def _stack_of_cells(self) -> dict[str, object] | None:
        """The keys of an rnn, if the layers are all one cell. Each then reads the one before it."""
        cells = [draft.cell for draft in self.hidden if draft.cell]
        is_stack = len(cells) == len(self.hidden) and len({cell.name for cell in cells}) == 1
        return _rnn_keys(cells) if is_stack else None

    def operators(self, as_list: bool) -> list[tuple[str, ...]]:
        """The model's operators behind each layer and the output map. In a list, a cell is several layers."""
        operators = []
        for draft in (*self.hidden, self.output):
            count = len(_cell_tables(draft.cell, "", "")) if draft.cell and as_list else 1
            operators += [draft.operators] * count
        return operators

    def _layer_list(self, drops_blank: bool) -> list[dict[str, object]]:
        """With `drops_blank`, the first table takes the second template's channel, which is the value."""
        names = {self.input: "input"} | {draft: f"layer {index}" for index, draft in enumerate(self.hidden)}
        tables: list[dict[str, object]] = []
        reads = sum(draft.sources.count(self.input) for draft in self._parts)
        if drops_blank and (reads > 1 or "take" in self.hidden[0].keys):  # That needs a table of its own.
            names[self.input] = "value"
            tables.append({"name": "value", "take": [1], "kernel": "none"})
        for before, draft in zip((self.input, *self.hidden), self.hidden):
            if draft.cell:
                tables += _cell_tables(draft.cell, names[draft], names[draft.sources[0]])
                continue
            sources = {} if draft.sources == (before,) else {"from": [names[each] for each in draft.sources]}
            tie = {"weights": names[self.ties[draft]]} if draft in self.ties else {}
            tables.append({"name": names[draft], **sources, **tie, **_keys(draft)})
        if drops_blank:
            tables[0]["take"] = [1]
        return tables

    def matrices(self, blank: bool = False) -> list[Lazy]:
        """For each slot, its array [matrix][out][in]."""
        has_blank = blank and self._has_free_blank
        drafts = self.owners_of_weights
        return [partial(draft.matrices, has_blank and self.input in draft.sources) for draft in drafts]

    def score_networks(self, blank: bool, name: str | None) -> ScoreNetworks:
        """If there is a free factor, each network has one channel of the last layer, times such a factor."""
        if not self.has_free_factor:
            return ScoreNetworks(self.network(blank), name)
        *hidden, last = self.hidden
        mixes_channels = "groups" in last.keys or "lrn" in str(last.keys.get("activation"))
        takes_score = mixes_channels or last.tied or not last.weight
        hidden += [last, last.then({"take": [0]}, 1)] if takes_score else [replace(last, channels=1)]
        first = replace(self, hidden=tuple(hidden), output=_identity(hidden[-1])).network(blank)
        return ScoreNetworks(first, name and f"{name}'s score {{output}}, up to a factor", takes_score)


def tables_of(drafts: list[DraftTable], tie: bool = True) -> Tables:
    """From the input, then one draft for each operator, of which the last has the scores.

    Without `tie`, each use of a matrix gets a copy of its own.
    """
    start, *hidden = _made_exact(fused(drafts, tie))
    last = hidden[-1]
    is_plain = last.weight and not last.tied and last.keys.keys() <= GATHERING
    # A network with a cell is scored at its last step, so it needs no table for that crop.
    [source, *_] = last.sources
    if is_plain and source.cell and last.keys == {"crop": ((source.size - 1, source.size, 1),)}:
        return Tables(start, tuple(hidden[:-1]), last, output_is_added=False)
    if not (is_plain and all(source.size == 1 and source.sources for source in last.sources)):
        return Tables(start, tuple(hidden), _identity(last), output_is_added=True)
    hidden.pop()
    if last.keys:  # The output map reads one layer, so what it gathers gets a table.
        hidden.append(DraftTable(last.sources, 0, last.shape, last.keys))
    return Tables(start, tuple(hidden), last, output_is_added=False)


def _identity(last: DraftTable) -> DraftTable:
    return replace(last.then({}), weight=lambda: np.eye(last.channels)[:, None])


def _takes_weights_in(draft: DraftTable) -> bool:
    """Whether the draft begins with a matrix of its own, into which factors on its input can pass."""
    return bool(draft.weight) and not draft.tied and draft.stages[0] == "linear"


def _made_exact(drafts: list[DraftTable]) -> list[DraftTable]:
    """A table with a bias has factors too. Where the model has none, they must change nothing."""
    readers = defaultdict(list)
    for draft in drafts:
        for source in draft.sources:
            readers[source].append(draft)
    new: dict[DraftTable, DraftTable] = {}
    result = []
    for old in drafts:
        draft = replace(old, sources=tuple(new[source] for source in old.sources))
        if old.stages[:1] == ["activation"] and old.sources[0].is_affine and readers[old.sources[0]] == [old]:
            # The factors pass into the weights below, and with them the layers remain a plain chain.
            draft = replace(draft, scale=lambda: np.ones((1, 1)))
        ends_linear = old.stages[-1:] == ["linear"] and not old.by_position
        passes_factors_on = ends_linear and readers[old] and all(map(_takes_weights_in, readers[old]))
        if draft.is_fixed:
            result += _as_activation(draft)
        elif draft.shift and not (draft.weight or draft.scale or passes_factors_on):
            result += _as_sum(draft)
        else:
            result.append(draft)
        new[old] = result[-1]
    return result


def _parted_keys(draft: DraftTable) -> tuple[dict[str, object], dict[str, object]]:
    """The keys of the stages before the linear one, and the others."""
    gathering = {key: value for key, value in draft.keys.items() if key in GATHERING}
    return gathering, {key: value for key, value in draft.keys.items() if key not in GATHERING}


def _as_activation(draft: DraftTable) -> list[DraftTable]:
    """Fixed numbers that no weights absorbed, as an activation a * z + b, which has no weights."""
    slope, offset = Fraction(1), Fraction(0)
    for each in draft.ingredients:
        assert each.number is not None
        if each.kind == "factor":
            slope, offset = slope * each.number, offset * each.number
        else:
            offset += each.number
    line = {"activation": f"{slope}*z + {offset}".removesuffix(" + 0").replace("+ -", "- ")}
    bare = replace(draft, scale=None, shift=None, ingredients=())
    if "activation" not in draft.keys:
        return [replace(bare, keys=draft.keys | line)]
    gathering, rest = _parted_keys(draft)
    first = replace(bare, keys=gathering | line, operators=())
    return [first, replace(bare, sources=(first,), keys=rest)]


def _as_sum(draft: DraftTable) -> list[DraftTable]:
    """x + b as the sum of x and a layer that reads zeros, and so is its own bias."""
    gathering, rest = _parted_keys(draft)
    value = (
        DraftTable(draft.sources, draft.channels, draft.shape, gathering) if gathering else draft.sources[0]
    )
    zeros = value.then({"activation": "0"})
    bias = replace(draft, sources=(zeros,), keys={}, shape=zeros.shape, operators=())
    total = DraftTable(
        (value, bias), draft.channels, draft.shape, {"join": "sum"} | rest, operators=draft.operators
    )
    return [value, zeros, bias, total] if gathering else [zeros, bias, total]


def _keys(draft: DraftTable) -> dict[str, object]:
    """The draft as a table. Factors without a matrix are a kernel with a group for each channel."""
    if "linear" not in draft.stages:
        return {"kernel": "none"} | draft.keys
    keys: dict[str, object] = {"channels": draft.channels}
    if not draft.weight:
        keys["groups"] = draft.channels
    if draft.shift:
        keys["bias"] = True
    if draft.by_position:
        keys["shared"] = False
    return keys | draft.keys


def _rnn_keys(cells: list[Recurrence]) -> dict[str, object]:
    keys: dict[str, object] = {"kind": "rnn", "cell": cells[0].name}
    keys["channels"] = [cell.gates[0].channels for cell in cells]
    keys["bias"] = _short(tuple(bool(cell.gates[0].shift) for cell in cells))
    if cells[0].activation:
        keys["activation"] = _short(tuple(cell.activation for cell in cells))
    return keys


def _cell_tables(cell: Recurrence, name: str, source: str) -> list[dict[str, object]]:
    """The tables of a cell that reads `source`. The last has this `name`, and the others begin with it."""
    alone = Network(patches=1, templates=1, **_rnn_keys([cell]))
    tables = cast(Cell, alone.architecture).cell_tables(alone.layers[0])
    names = {table["name"]: f"{name} {table['name']}" for table in tables}
    names |= {"input": source, tables[-1]["name"]: name}
    names |= {f"{old}{STEP_BACK}": f"{new}{STEP_BACK}" for old, new in names.items()}
    for table in tables:
        table["name"] = names[table["name"]]
        table["from"] = [names[each] for each in cast(list[str], table["from"])]
        if "kernel" not in table:
            table |= _keys(cell.gates[0])
    return tables


def _follows(before: DraftTable, draft: DraftTable) -> bool:
    """Whether the plain keys can describe the draft. They allow no window on a single position."""
    is_layer = draft.stages[0] == "linear" and not draft.by_position and not draft.tied
    late_window = before.sources and before.size == 1 and "pooling" in draft.keys
    return is_layer and draft.sources == (before,) and not late_window


def _plain_keys(tables: list[dict[str, object]]) -> dict[str, object]:
    """Each key as one value if all layers agree, and otherwise as a list."""
    layers = [{key: KEYS[key].default for key in EACH_LAYER} | _NEUTRAL | table for table in tables]
    keys: dict[str, object] = {}
    for key in EACH_LAYER:
        values = [_short(layer[key]) for layer in layers]
        if key == "pool_stride" and any(values):
            windows = (1 if layer["window"] == "global" else layer["window"] for layer in layers)
            values = [value or _short(window) for value, window in zip(values, windows)]
        alike = key != "pooling" and len(set(values)) == 1 and not isinstance(values[0], tuple)
        keys[key] = values[0] if alike else values
    return keys


def _short(value: object) -> object:
    """One number in place of the same for each axis."""
    return value[0] if isinstance(value, tuple) and len(set(value)) == 1 else value
