"""What recurrent, attention and graph networks have in common: layers that keep all their positions."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from ...errors import ExpressiveError
from ...exact import Json
from ..architecture import Architecture
from ..forms import plain
from ..layers import Layer, pointwise_layer

MAX_LAYERS = 256
MAX_STEPS = 2**17  # In all layers of a sequence together. A step may be a few nodes of its own.


class Stacked(Architecture):
    """The positions do not say how many layers there are. A list does, or `layers`, or else there is one."""

    defaults: ClassVar[Mapping[str, object]] = {"shared": True}

    def lay_out(self) -> None:
        counting = next(iter(self.lists), None)
        count = len(self.lists[counting]) if counting else self.keys.layers or 1
        if count > MAX_LAYERS:
            raise ExpressiveError(
                f"{count:,} layers are past the limit of {MAX_LAYERS}.", keys=[counting or "layers"]
            )
        self.check_count(count, f"the entries of {counting} make" if counting else "the keys make")
        self.channels = tuple(self.layer_keys(index).channels for index in range(count))
        self.layers = tuple(map(self.layer, range(count)))
        self.check_layers()

    def layer(self, index: int) -> Layer:
        return pointwise_layer(self.layer_keys(index))

    @abstractmethod
    def check_layers(self) -> None:
        """Refuse what this kind cannot wire, once `layers` and `channels` are set."""

    def check_sequence(self) -> None:
        if len(self.shape) > 1:
            raise ExpressiveError(
                f"{self.title} reads a sequence. Give patches {self.size}.", keys=["patches"]
            )
        if self.size * len(self.layers) > MAX_STEPS:
            raise ExpressiveError(
                f"the layers have more than {MAX_STEPS:,} positions, which is the limit.",
                keys=["patches", "layers"],
            )

    def with_layers(self, count: int) -> dict[str, Json]:
        """The changed keys that keep only the first layers."""
        return {"layers": count, **{name: plain(entries[:count]) for name, entries in self.lists.items()}}
