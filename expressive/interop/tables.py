"""Drafts as a network: the plain keys for a chain of layers, and a `layer` list for any other wiring."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.description.keys import EACH_LAYER, KEYS
from expressive.inputs.network import Network
from expressive.interop.drafts import GATHERING, Draft, fused

_NEUTRAL = {"activation": "linear", "pooling": "none"}


@dataclass(frozen=True)
class Tables:
    """The input, the hidden layers and the output map.

    Where the model's scores are just its last layer's channels, the output map is one that we `added`.
    """

    input: Draft
    hidden: tuple[Draft, ...]
    output: Draft
    added: bool

    @property
    def has_free_factor(self) -> bool:
        """Whether the output map lets the network compute more than the model."""
        return self.added and not self.hidden[-1].is_affine

    @cached_property
    def _owners(self) -> dict[Draft, Draft]:
        """For each draft that uses the matrix of an earlier one, that draft."""
        first: dict[Any, Draft] = {}
        tied = (draft for draft in self.hidden if draft.tied)
        owners = {draft: first.setdefault((draft.stored, draft.origin), draft) for draft in tied}
        return {draft: owner for draft, owner in owners.items() if owner is not draft}

    @property
    def has_ties(self) -> bool:
        return bool(self._owners)

    @property
    def owners_of_weights(self) -> list[Draft]:
        """The drafts with matrices of their own, one for each slot of the network."""
        weighted = (draft for draft in (*self.hidden, self.output) if "linear" in draft.stages)
        return [draft for draft in weighted if draft not in self._owners]

    @cached_property
    def _has_free_blank(self) -> bool:
        """Whether weights on the value 0 add nothing. A bias stands in for them, unless there is padding."""
        readers = [draft for draft in self.hidden if self.input in draft.sources]
        return all(
            draft.weight
            and draft.shift
            and not draft.is_padded
            and draft.stages[0] == "linear"
            and not draft.tied
            for draft in readers
        )

    def network(self, blank: bool = False) -> Network:
        """With `blank`, one input channel makes two templates: the values 0 and 1."""
        hidden, start = self.hidden, self.input
        whole: dict[str, Any] = {"patches": start.shape, "templates": start.channels + blank, "shared": True}
        whole |= {"outputs": self.output.channels, "output_bias": bool(self.output.shift)}
        takes_value = blank and not self._has_free_blank
        if not takes_value and all(map(_follows, (start, *hidden), hidden)):
            return Network(**whole, **_plain_keys([_keys(draft) for draft in hidden]))
        names = {draft: f"layer {index}" for index, draft in enumerate(hidden)}
        # The value is the second template's channel. Several readers share a table that takes it.
        is_shared = hidden[0].sources != (start,) or any(start in draft.sources for draft in hidden[1:])
        apart = takes_value and (is_shared or "take" in hidden[0].keys)
        names[start] = "value" if apart else "input"
        tables = [{"name": "value", "take": [1], "kernel": "none"}] * apart
        for before, draft in zip((start, *hidden), hidden):
            sources = {} if draft.sources == (before,) else {"from": [names[each] for each in draft.sources]}
            tie = {"weights": names[self._owners[draft]]} if draft in self._owners else {}
            tables.append({"name": names[draft], **sources, **tie, **_keys(draft)})
        tables[0] |= {"take": [1]} if takes_value else {}
        return Network(**whole, activation="linear", layer=tables)

    def matrices(self, blank: bool = False) -> list[Callable[[], Array]]:
        """For each slot, what makes its array [matrix][out][in]."""

        def maker(draft: Draft) -> Callable[[], Array]:
            return lambda: draft.matrices(blank and self._has_free_blank and self.input in draft.sources)

        return [maker(draft) for draft in self.owners_of_weights]

    def one_score(self, output: int) -> "Tables":
        """Only this channel of the last layer is scored, so the output map is a single factor."""
        *hidden, last = self.hidden
        is_separate = "groups" not in last.keys and "lrn" not in last.keys.get("activation", "")
        if last.weight and is_separate and not last.tied:
            hidden.append(replace(last, channels=1))
        else:
            hidden += [last, last.then(1, keys={"take": [output]})]
        return replace(self, hidden=tuple(hidden), output=_identity(hidden[-1]))


def tables_of(drafts: list[Draft], tie: bool = True) -> Tables:
    """From the input, then one draft for each operator, of which the last has the scores.

    Without `tie`, each use of a matrix gets a copy of its own.
    """
    start, *hidden = _made_exact(fused(drafts, tie))
    last = hidden[-1]
    is_plain = last.weight and not last.tied and not last.keys.keys() - GATHERING
    if not (is_plain and all(source.size == 1 and source.sources for source in last.sources)):
        return Tables(start, tuple(hidden), _identity(last), added=True)
    hidden.pop()
    if last.keys:  # The output map reads one layer, so what it gathers gets a table.
        hidden.append(Draft(last.sources, 0, last.shape, last.keys))
    return Tables(start, tuple(hidden), last, added=False)


def _identity(last: Draft) -> Draft:
    return last.then(weight=lambda: np.eye(last.channels)[:, None])


def _made_exact(drafts: list[Draft]) -> list[Draft]:
    """A table with a bias has factors too. Where the model has none, they must change nothing."""
    readers: dict[Draft, list[Draft]] = {}
    for draft in drafts:
        for source in draft.sources:
            readers.setdefault(source, []).append(draft)
    new: dict[Draft, Draft] = {}
    result = []
    for old in drafts:
        draft = replace(old, sources=tuple(new[source] for source in old.sources))
        if (
            draft.stages[:1] == ["activation"]
            and old.sources[0].is_affine
            and len(readers[old.sources[0]]) == 1
        ):
            # The factors pass into the weights below, and with them the layers remain a plain chain.
            draft = replace(draft, scale=lambda: np.ones((1, 1)))
        absorbed = old.stages[-1:] == ["linear"] and not old.varies and old in readers
        absorbed = absorbed and all(
            each.weight and not each.tied and each.stages[0] == "linear" for each in readers[old]
        )
        only_shifts = draft.shift and not (draft.weight or draft.scale)
        if draft.is_fixed:
            result += _as_activation(draft)
        else:
            result += _as_sum(draft) if only_shifts and not absorbed else [draft]
        new[old] = result[-1]
    return result


def _as_activation(draft: Draft) -> list[Draft]:
    """Fixed numbers that no weights absorbed, as an activation a * z + b, which has no weights."""
    slope, offset = Fraction(1), Fraction(0)
    for term in draft.terms:
        assert term.number is not None
        if term.role == "factor":
            slope, offset = slope * term.number, offset * term.number
        else:
            offset += term.number
    line = {"activation": f"{slope}*z + {offset}".removesuffix(" + 0").replace("+ -", "- ")}
    bare = replace(draft, scale=None, shift=None, terms=())
    if "activation" not in draft.keys:
        return [replace(bare, keys=draft.keys | line)]
    gathering = {key: value for key, value in draft.keys.items() if key in GATHERING}
    first = replace(bare, keys=gathering | line, operators=())
    rest = {key: value for key, value in draft.keys.items() if key not in GATHERING}
    return [first, replace(bare, sources=(first,), keys=rest)]


def _as_sum(draft: Draft) -> list[Draft]:
    """x + b as the sum of x and a layer that reads zeros, and so is its own bias."""
    gathering = {key: value for key, value in draft.keys.items() if key in GATHERING}
    value = Draft(draft.sources, draft.channels, draft.shape, gathering) if gathering else draft.sources[0]
    zeros = value.then(keys={"activation": "0"})
    bias = zeros.then(shift=draft.shift, varies=draft.varies, terms=draft.terms)
    keys = {"join": "sum"} | {key: value for key, value in draft.keys.items() if key not in GATHERING}
    total = Draft((value, bias), draft.channels, draft.shape, keys, operators=draft.operators)
    return [*[value] * bool(gathering), zeros, bias, total]


def _keys(draft: Draft) -> dict[str, Any]:
    if "linear" not in draft.stages:
        return {"kernel": "none"} | draft.keys
    own = {"channels": draft.channels} | ({} if draft.weight else {"groups": draft.channels})
    return (
        own
        | ({"bias": True} if draft.shift else {})
        | ({"shared": False} if draft.varies else {})
        | draft.keys
    )


def _follows(before: Draft, draft: Draft) -> bool:
    """Whether the plain keys can describe the draft. They allow no window on a single position."""
    is_layer = draft.stages[0] == "linear" and not draft.varies and not draft.tied
    late_window = before.sources and before.size == 1 and "pooling" in draft.keys
    return is_layer and draft.sources == (before,) and not late_window


def _plain_keys(tables: list[dict[str, Any]]) -> dict[str, Any]:
    layers = [{key: KEYS[key].default for key in EACH_LAYER} | _NEUTRAL | table for table in tables]
    keys: dict[str, Any] = {}
    for key in EACH_LAYER:
        values = [_short(layer[key]) for layer in layers]
        if key == "pool_stride" and any(values):
            windows = (1 if layer["window"] == "global" else layer["window"] for layer in layers)
            values = [value or _short(window) for value, window in zip(values, windows)]
        alike = key != "pooling" and len(set(values)) == 1 and not isinstance(values[0], tuple)
        keys[key] = values[0] if alike else values
    return keys


def _short(value: Any) -> Any:
    return value[0] if isinstance(value, tuple) and len(set(value)) == 1 else value
