"""What recurrent, attention and graph networks have in common: layers that keep all their positions."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from expressive.errors import ExpressiveError
from expressive.inputs.keys import EACH_LAYER, of_layer
from expressive.inputs.layers import Layer
from expressive.inputs.layout import Layout

MAX_LAYERS = 256
MAX_STEPS = 2**17  # In all layers of a sequence together. A step may be a few nodes of its own.


class Stack(Layout):
    """The positions do not say how many layers there are. A list does, or `layers`, or else there is one."""

    defaults: ClassVar[Mapping[str, Any]] = {"shared": True}

    def lay_out(self) -> None:
        keys = self.keys
        lists = [key for key in EACH_LAYER if isinstance(keys[key], list)]
        count = len(keys[lists[0]]) if lists else keys["layers"] or 1
        if count > MAX_LAYERS:
            raise ExpressiveError(f"{count:,} layers are past the limit of {MAX_LAYERS}.")
        self.check_count(count, f"the entries of {lists[0]} make" if lists else "the keys make")
        self.channels = tuple(of_layer(keys["channels"], index) for index in range(count))
        self.layers = tuple(map(self.layer, range(count)))
        self.check_layers()

    def layer(self, index: int) -> Layer:
        return Layer(*(of_layer(self.keys[key], index) for key in ("activation", "pooling", "bias")))

    @abstractmethod
    def check_layers(self) -> None:
        """Refuse what this kind cannot wire, once `layers` and `channels` are set."""

    def check_sequence(self) -> None:
        if len(self.shape) > 1:
            raise ExpressiveError(f"{self.title} reads a sequence. Give patches {self.size}.")
        if self.size * len(self.layers) > MAX_STEPS:
            raise ExpressiveError(f"the layers have more than {MAX_STEPS:,} positions, which is the limit.")

    def with_layers(self, count: int) -> dict[str, Any]:
        """The changed keys that keep only the first layers."""
        lists = [key for key in EACH_LAYER if isinstance(self.keys[key], list)]
        described = self.describe()
        return {key: described[key][:count] for key in lists} | {"layers": count}

    def written_keys(self) -> dict[str, Any]:
        return super().written_keys() | {"window": None}
