"""A front end in one file: each layer pools every position with the next one, around a ring.

Copy it to expressive/architectures, and add "ring": "ring" to KINDS in expressive/network/keys.py.
"""

import numpy as np

from expressive.graph.builder import Builder
from expressive.graph.nodes import Node
from expressive.inputs.keys import of_layer
from expressive.inputs.layers import Layer
from expressive.inputs.layout import Layout, check_window, check_wires
from expressive.inputs.operators import POOLINGS


class FrontEnd(Layout):
    title = "a ring"
    reads = ("layers", "channels", "pooling", "activation")  # Any other key is refused.
    needs = ("patches", "templates", "layers", "channels", "pooling")

    def lay_out(self) -> None:
        """Check the keys, and say what the hidden layers are."""
        keys = [self.layer_keys(layer) for layer in range(self.keys["layers"])]
        self.check_count(len(keys), "layers makes")
        check_wires(3 * self.size * len(keys))
        self.layers = tuple(Layer(each["activation"], each["pooling"]) for each in keys)
        for layer in self.layers:
            check_window(layer.pooling, 2)
        self.channels = tuple(of_layer(self.keys["channels"], layer) for layer in range(len(keys)))

    def wire(self, builder: Builder) -> Node:
        """Add the nodes, and return the one that is scored: here the sum over the ring."""
        below: Node = builder.input
        for builder.layer, (layer, channels) in enumerate(zip(self.layers, self.channels)):
            mixed = builder.linear(below.sites[:, None], channels, shared=self.keys["shared"])
            sites = builder.map(mixed, layer.activation).sites
            pairs = np.column_stack([sites, np.roll(sites, -1)])
            below = builder.reduce(layer.pooling, pairs.ravel(), np.full(self.size, 2))
        return builder.reduce(POOLINGS["sum"], below.sites, np.array([self.size]))

    def written_keys(self) -> dict[str, object]:
        return super().written_keys() | {"layers": len(self.layers)}
