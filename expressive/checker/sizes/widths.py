"""The symbols for the widths of a family, whose layers may be too many to give each its own."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from .family import NetworkFamily
from .terms import Term, apply

FIRST, LAST, LEAST, MOST = Term("r0"), Term("rlast"), Term("rmin"), Term("rmax")

# A layer's index, or else the last layer, or else any layer before the last.
LayerPlace = int | Literal["last", "inner"]


def layers_named(names: Iterable[str]) -> set[int]:
    """The layers whose widths are among these names. The name r3 is the width of layer 3."""
    return {int(name[1:]) for name in names if name.startswith("r") and name[1:].isdigit()}


def is_width(name: str) -> bool:
    return name in ("r", "rlast", "rmin", "rmax") or bool(layers_named([name]))


@dataclass(frozen=True)
class WidthNames:
    """Each layer that is `named` has a symbol, and so has the last. Any other lies between rmin and rmax.

    In a family with one width, every symbol is r.
    """

    family: NetworkFamily
    named: frozenset[int]

    @classmethod
    def of(cls, family: NetworkFamily, names: Iterable[str]) -> "WidthNames":
        """The first layer is named, and so is each that the claim speaks of, or that has its own range."""
        return cls(family, frozenset(layers_named(names) | set(range(len(family.channels)))))

    def at_least(self, layer: LayerPlace) -> str:
        """The layer's own symbol, or else one that is never above its width."""
        return self._symbol(layer) or "rmin"

    def at_most(self, layer: LayerPlace) -> str:
        """The layer's own symbol, or else one that is never below its width."""
        return self._symbol(layer) or "rmax"

    def _symbol(self, layer: LayerPlace) -> str | None:
        if self.family.one_width:
            return "r"
        last = self.family.depth - 1 if self.family.depth else "last"
        index = last if layer == "last" else layer
        if index in self.named:
            return f"r{index}"
        return "rlast" if index == last else None

    @property
    def _of_layers(self) -> list[str]:
        """The symbols that stand for one layer each."""
        return list(dict.fromkeys([*(f"r{layer}" for layer in sorted(self.named)), self.at_least("last")]))

    @property
    def symbols(self) -> list[str]:
        return ["r"] if self.family.one_width else [*self._of_layers, "rmin", "rmax"]

    @property
    def meanings(self) -> dict[str, Term]:
        """The symbol for each name of a width that a claim may use."""
        if self.family.one_width:
            names = ["r", "rlast", "rmin", "rmax", *(f"r{layer}" for layer in self.named)]
            return dict.fromkeys(names, Term("r"))
        return {name: Term(name) for name in self.symbols} | {"rlast": Term(self.at_least("last"))}

    @property
    def order(self) -> list[Term]:
        """What the symbols obey, whatever the ranges are."""
        if self.family.one_width:
            return []
        widths = [Term(name) for name in self._of_layers]
        between = [bound for width in widths for bound in (width >= LEAST, width <= MOST)]
        return [*between, LEAST <= MOST]

    @property
    def ranges(self) -> list[Term]:
        """All that the symbols obey. If every layer has one, rmin and rmax are among those."""
        channels = self.family.channels
        if self.family.one_width:
            return channels[0].holds(Term("r"))
        widths = [Term(name) for name in self._of_layers]
        if len(channels) == 1:
            given = [bound for width in (*widths, LEAST, MOST) for bound in channels[0].holds(width)]
        else:
            given = [bound for width, sizes in zip(widths, channels) for bound in sizes.holds(width)]
            given.append(LEAST >= min(sizes.least for sizes in channels))
        if len(widths) == self.family.depth:
            given += [apply("Or", *(width <= LEAST for width in widths))]
            given += [apply("Or", *(width >= MOST for width in widths))]
        return [*self.order, *given]
