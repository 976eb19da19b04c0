"""How the network of a reading differs from its model, and which networks then enclose the model.

A network lets every entry of every table take any value, independently. The model matches a table if one of
its constants is *free* for the matrix, and one for the bias: the constant has drivers, no other place in the
model depends on them, and no factor that is stuck at zero stands in their way.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from expressive.errors import ExpressiveError
from expressive.interop.drafts import ConstantUse, DraftTable, Ingredient
from expressive.interop.freedom import TensorPart, overlap, tensor_name
from expressive.interop.model import AROUND, Enclosure
from expressive.interop.onnx_file import refusing_damage
from expressive.interop.roles import Roles
from expressive.interop.tables import Tables, tables_of
from expressive.interop.walk import Walk

# Walks the graph again, with the constants of these origins held at their present values.
Reread = Callable[[frozenset[Hashable]], tuple[Walk, list[DraftTable]]]

# A stored matrix with this share of exact zeros may be pruned. Chance gives far fewer, even in float16.
_PRUNED = 0.05
_FREE_FACTOR = "the model's scores have no weights after its last activation or pooling, but a network's do"
_DOUBTFUL_TIES = (
    "layers that use one tensor are read as tied, but exporters also merge tensors that happen to be equal"
)


class Differences(NamedTuple):
    """Why the network may compute more than the model, or less, and the parts of an `Enclosure` as tables.

    There is no `outer` if the network computes just what the model does, up to a last factor.
    """

    larger: tuple[str, ...]
    smaller: tuple[str, ...]
    outer: Tables | None = None
    inner: Tables | None = None
    is_contained: bool = True
    has_exact_weights: bool = False

    def enclosure(self, blank: bool) -> Enclosure | None:
        if self.outer is None:
            return None
        outer = self.outer.score_networks(blank, AROUND if self.is_contained else "The network that was read")
        inner = self.inner.score_networks(blank, "A network inside the model") if self.inner else None
        return Enclosure(outer, inner, self.is_contained, self.has_exact_weights)


def differences(
    roles: Roles, walk: Walk, drafts: list[DraftTable], tables: Tables, reread: Reread
) -> Differences:
    """The walk has made the drafts, and those the tables."""
    limits = _Limits(walk, tables)
    causes, missing = limits.causes(), _missing_parameters(roles, walk)
    doubts_ties = tables.ties and (roles.lost or not roles.is_marked)
    larger = (*causes, _FREE_FACTOR) if tables.has_free_factor else causes
    smaller = (*missing, _DOUBTFUL_TIES) if doubts_ties else missing
    if not (causes or smaller):
        return Differences(larger, smaller)
    outer = tables_of(drafts, tie=False) if doubts_ties and not missing else tables
    inner = _free_reading(reread, limits.offenders()) if causes else tables
    # An exporter that lost parameters may have stored their rounded product in their place.
    has_exact_weights = not roles.lost and limits.are_exact()
    return Differences(larger, smaller, outer, inner, not missing, has_exact_weights)


def _free_reading(reread: Reread, held: frozenset[Hashable]) -> Tables | None:
    """The reading with these constants held, if all its weights are then free."""
    with suppress(ExpressiveError), refusing_damage():
        walk, drafts = reread(held)
        tables = tables_of(drafts)
        if not _Limits(walk, tables).causes():
            return tables
    return None


def _missing_parameters(roles: Roles, walk: Walk) -> tuple[str, ...]:
    """The model's parameters for which the network has no weights, such as a learned bound of a Clip."""
    settings = [walk.freedom.of(name) for use, name in walk.uses.items() if use not in walk.weight_uses]
    learned = dict.fromkeys(tensor_name(each.depends[0].tensor) for each in settings if each.learned)
    causes = [f"{name} is learned, but is read as a fixed number" for name in learned]
    causes += dict.fromkeys(walk.doubts)
    if roles.lost:
        others = f" and {len(roles.lost) - 1} more" if len(roles.lost) > 1 else ""
        causes.append(
            f"PyTorch's exporter merged or dropped the parameter {tensor_name(roles.lost[0])}{others} "
            "(pass the module itself, or export it with optimize=False)"
        )
    return tuple(causes)


class _Limits:
    """What keeps the weights of a reading's tables from being free."""

    def __init__(self, walk: Walk, tables: Tables) -> None:
        self.walk, self.drafts = walk, tables.owners_of_weights
        # A table that repeats the weights of another is no further use of them, since the network ties it.
        own = {each.use for draft in self.drafts for each in draft.ingredients}
        repeats = {each.use for draft in tables.hidden for each in draft.ingredients} - own
        self.readers: dict[str, list[tuple[ConstantUse, TensorPart]]] = defaultdict(list)
        for use, name in walk.uses.items():
            if use not in repeats:
                for part in walk.freedom.of(name).depends:
                    self.readers[part.tensor].append((use, part))

    def causes(self) -> tuple[str, ...]:
        """Why the network may compute more than the model."""
        return tuple(dict.fromkeys(cause for draft in self.drafts for cause in self._causes_in(draft)))

    def are_exact(self) -> bool:
        """Whether the weights that are not free were read without rounding.

        A rounded product u @ v has a higher rank than any that the model can give it.
        """
        return all(self._is_exact(draft) for draft in self.drafts if any(self._causes_in(draft)))

    def _is_exact(self, draft: DraftTable) -> bool:
        kinds = [each.kind for each in draft.ingredients]
        if draft.scale or kinds not in (["matrix"], ["shift"], ["matrix", "shift"]):
            return False  # Folding one number into another rounds.
        uses = [each.use for each in draft.ingredients]
        return all(use is not None and self.walk.freedom.is_exact(self.walk.uses[use]) for use in uses)

    def offenders(self) -> frozenset[Hashable]:
        """The origins of the constants that are behind those causes."""
        return frozenset(
            self.walk.constants.origin(self.walk.uses[each.use])
            for draft in self.drafts
            if any(self._causes_in(draft))
            for each in draft.ingredients
            if each.use and self._limit(each, draft)
        )

    def _causes_in(self, draft: DraftTable) -> Iterator[str]:
        matrices = [each for each in draft.ingredients if each.kind == "matrix"]
        factors = [each for each in draft.ingredients if each.kind == "factor"]
        shifts = [each for each in draft.ingredients if each.kind == "shift"]
        # Without a matrix, the table has a weight for each channel, and a factor must supply it.
        for suppliers in (matrices or factors, shifts):
            limits = [self._limit(each, draft) for each in suppliers]
            if limits and all(limits):
                yield f"in {suppliers[-1].operator}, {limits[-1]}"
        for factor in factors:
            if self._is_stuck_at_zero(factor):
                yield f"in {factor.operator}, a factor of zero may not be able to change"

    def _limit(self, ingredient: Ingredient, draft: DraftTable) -> str | None:
        """Why the ingredient cannot give its part of the table any value. None if it can."""
        if ingredient.use is None:
            return "a number is fixed"
        if limit := self._own_limit(ingredient, ingredient.use):
            return limit
        lacks_positions = ingredient.kind != "matrix" and ingredient.by_position != draft.by_position
        if lacks_positions or not ingredient.covers:
            [driver, *_] = self.walk.freedom.of(self.walk.uses[ingredient.use]).drivers
            return f"one number of {tensor_name(driver.tensor)} serves several channels or positions"
        return None

    def _own_limit(self, ingredient: Ingredient, use: ConstantUse) -> str | None:
        """Why the constant itself cannot take any value here. None if it can."""
        name = self.walk.uses[use]
        found = self.walk.freedom.of(name)
        if found.limit:
            return found.limit
        for driver in found.drivers:
            others = [part for reader, part in self.readers[driver.tensor] if reader != use]
            if overlap([driver], others):
                return f"{tensor_name(driver.tensor)} is used in another place too"
            if ingredient.kind != "shift" and not found.learned and self._may_be_pruned(driver.tensor):
                return f"{tensor_name(driver.tensor)} has so many zeros that it may be pruned or masked"
        return None

    def _may_be_pruned(self, name: str) -> bool:
        """Zeros alone are how training may start. They are no mask."""
        constants = self.walk.constants
        value = constants.value_or_none(name) if constants.is_stored(name) else None
        if value is None:
            return False
        zeros = value.size - np.count_nonzero(value)
        return bool(_PRUNED * value.size <= zeros < value.size)

    def _is_stuck_at_zero(self, ingredient: Ingredient) -> bool:
        if ingredient.use is None:
            return ingredient.number == 0
        is_limited = self._own_limit(ingredient, ingredient.use) is not None
        return is_limited and not self.walk.freedom.has_no_zero(self.walk.uses[ingredient.use])
