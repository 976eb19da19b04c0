"""Relations among the rows, or among the columns, of an exact matrix. Either are called its *lines*."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..errors import require
from ..exact import Number
from ..graph.partition import require_below
from ..meter import spend
from ..wiring.nodes import Indices
from .arithmetic import Array
from .scaled import SCALED, numerators, scaled

Allowed = Literal["linear", "affine", "copy"]


@dataclass(frozen=True)
class Relation:
    """Line `target`, times `scale`, is the sum of the lines `sources`, each times its coefficient."""

    target: int
    scale: Number
    sources: tuple[int, ...]
    coefficients: tuple[Number, ...]


def kept_lines(
    count: int,
    relations: tuple[Relation, ...],
    lines: Callable[[Indices], Array],
    allowed: Allowed = "linear",
) -> Indices:
    """The lines that are left of so many, once each relation has given its target from them.

    `lines` computes some of them, as integers [line, entry]. Only those that take part are asked for.
    """
    spend(count)
    if not relations:
        return np.arange(count)
    targets = {relation.target for relation in relations}
    sources = {source for relation in relations for source in relation.sources}
    require(targets.isdisjoint(sources), "a relation must give a line from lines that stay")
    needed = require_below(tuple(sorted(targets | sources)), count, "a line of a relation")
    made = scaled(lines(needed))
    for relation in relations:
        _require_form(relation, allowed)
        factors = SCALED.lift(np.array([[-relation.scale, *relation.coefficients]], object))
        used = made.take(needed.searchsorted([relation.target, *relation.sources]), 0)
        require(not numerators(SCALED.matmul(factors, used)).any(), "a relation does not hold")
    return np.delete(np.arange(count), sorted(targets))


def _require_form(relation: Relation, allowed: Allowed) -> None:
    require(relation.scale != 0, "a relation does not hold its target")
    require(len(relation.coefficients) == len(relation.sources), "a source has no coefficient")
    if allowed != "linear":
        require(sum(relation.coefficients) == relation.scale, "a relation must keep constants")
    if allowed == "copy":
        require(len(relation.sources) == 1, "only copies may be dropped in this network")
