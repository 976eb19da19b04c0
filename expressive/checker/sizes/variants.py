"""The networks of a name with changed keys, such as best_rank(kernel=3, channels=2*r0)."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from ..errors import Rejected, require
from .family import NetworkFamily, SizeRange
from .polynomials import Unsupported, fractional_part, normal
from .terms import ONE, SIZE_KEYS, L, M, Term, apply
from .widths import FIRST, LEAST, MOST, is_width, layers_named


@dataclass(frozen=True)
class Variant:
    """Each member of the family `base` has a counterpart in `family`, with the same patches.

    `keys` are those that differ. `sizes` has the counterpart's templates, its one width or its layers, as
    formulas in the member's sizes. Any size that is not there is the member's own.
    """

    base: NetworkFamily = field(compare=False)
    family: NetworkFamily = field(compare=False)
    keys: Mapping[str, object]
    sizes: Mapping[str, Term]

    @classmethod
    def of(cls, base: NetworkFamily, changes: Mapping[str, object]) -> "Variant":
        sizes = {key: value for key, value in changes.items() if isinstance(value, Term)}
        keys = base.true_changes({key: value for key, value in changes.items() if key not in SIZE_KEYS})
        family = base.changed(keys)
        if "templates" in sizes:
            family = family.with_any_templates()
        if "channels" in sizes:
            family = family.with_any_one_width()
        if "layers" in sizes:
            family = family.with_layers(_range_of_layers(sizes["layers"], base))
        return cls(base, family, keys, sizes)

    def changed(self, changes: Mapping[str, object]) -> "Variant":
        return Variant.of(self.base, {**self.keys, **self.sizes, **changes}) if changes else self

    @property
    def _keeps_one_width(self) -> bool:
        """Whether it has other layers, and takes their width from the member."""
        return "channels" not in self.sizes and ("layers" in self.sizes or "window" in self.keys)

    def has_layer(self, name: str) -> bool:
        """Whether the counterpart surely has the layer that this name is about, if the member has it."""
        has_other_layers = "layers" in self.sizes or "window" in self.keys
        return not has_other_layers or all(layer < (self.family.depth or 1) for layer in layers_named([name]))

    def size(self, name: Term) -> Term:
        """What M, L or a width of the counterpart is, in the names of the member."""
        if name == M:
            return self.sizes.get("templates", M)
        if name == L:
            return ONE if "window" in self.keys else self.sizes.get("layers", L)
        if not is_width(str(name)):
            raise Rejected(f"{name} is not a size")
        return FIRST if self._keeps_one_width else self.sizes.get("channels", name)

    def requirements(self) -> Iterator[Term]:
        """What a member must satisfy to have a counterpart at all."""
        if self._keeps_one_width:
            yield MOST <= LEAST
        for size in self.sizes.values():
            yield size >= 1
            if not _is_evidently_whole(size):
                yield size <= apply("floor", size)


def _is_evidently_whole(size: Term) -> bool:
    with suppress(Unsupported):
        return fractional_part(normal(size)) == 0
    return False


def _range_of_layers(layers: Term, base: NetworkFamily) -> SizeRange:
    """One number if the formula gives one, and otherwise all."""
    count = None
    with suppress(Unsupported):
        count = normal(layers.substitute({"L": Term(base.depth)} if base.depth else {})).constant
    if count is None:
        return SizeRange(1, None)
    require(count.denominator == 1, "the number of layers is not whole")
    return SizeRange(int(count), int(count))
