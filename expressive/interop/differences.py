"""How the network of a reading differs from its model, and which networks then enclose the model."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import cached_property, partial

from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.interop.constraints import constraints, learned_settings
from expressive.interop.drafts import Draft
from expressive.interop.freedom import shown
from expressive.interop.model import AROUND, Enclosure
from expressive.interop.onnx_graph import explained
from expressive.interop.roles import Roles
from expressive.interop.tables import Tables, tables_of
from expressive.interop.walk import Walk

# Walks the graph again, with the constants of these origins held at their present values.
Reread = Callable[[frozenset[Hashable]], tuple[Walk, list[Draft]]]

_FREE_FACTOR = "the model's scores have no weights after its last activation or pooling, but a network's do"
_DOUBTFUL_TIES = (
    "layers that use one tensor are read as tied, but exporters also merge tensors that happen to be equal"
)


class Differences:
    """`larger` and `smaller` say why the network of `tables` may compute more than the model, or less."""

    def __init__(self, roles: Roles, walk: Walk, drafts: list[Draft], reread: Reread) -> None:
        self.tables = tables_of(drafts)
        self._drafts, self._reread = drafts, reread
        with explained():
            self._constraints = constraints(walk, self.tables)
            self._missing = _missing_parameters(roles, walk)
        self._doubts_ties = self.tables.has_ties and not roles.sure_ties
        causes = self._constraints.causes
        self.larger = (*causes, _FREE_FACTOR) if self.tables.has_free_factor else causes
        self.smaller = (*self._missing, _DOUBTFUL_TIES) if self._doubts_ties else self._missing

    def enclosure(self, blank: bool) -> Enclosure | None:
        """None if the network computes just what the model does, up to a last factor."""
        if not (self._constraints.causes or self.smaller):
            return None

        def inner(output: int) -> Network | None:
            if self._inner is None:
                return None
            return _scored(self._inner, blank, "A network inside the model", output)

        if self._missing:
            as_read = partial(_scored, self.tables, blank, "The network that was read")
            return Enclosure(as_read, inner, is_contained=False)
        outer = tables_of(self._drafts, tie=False) if self._doubts_ties else self.tables
        return Enclosure(partial(_scored, outer, blank, AROUND), inner)

    @cached_property
    def _inner(self) -> Tables | None:
        """A reading whose weights are all free, once the constants that are not free are held."""
        if not self._constraints.causes:
            return self.tables
        with suppress(ExpressiveError), explained():
            walk, drafts = self._reread(self._constraints.held)
            tables = tables_of(drafts)
            if not constraints(walk, tables).causes:
                return tables
        return None


def _missing_parameters(roles: Roles, walk: Walk) -> tuple[str, ...]:
    """The model's parameters for which the network has no weights."""
    causes = [f"{name} is learned, but is read as a fixed number" for name in learned_settings(walk)]
    if roles.lost:
        others = f" and {len(roles.lost) - 1} more" if roles.lost[1:] else ""
        causes.append(
            f"PyTorch's exporter merged or dropped the parameter {shown(roles.lost[0])}{others} "
            "(pass the module itself, or export it with optimize=False)"
        )
    return tuple(causes)


def _scored(tables: Tables, blank: bool, name: str, output: int) -> Network:
    if tables.has_free_factor:
        tables, name = tables.one_score(output), f"{name}'s score {output}, up to a factor"
    return tables.network(blank).replace(name=name)
