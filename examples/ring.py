"""An architecture in one file: each layer pools every position with the next one, around a ring.

Copy it to expressive/checker/description/architectures, and add "ring": Ring to KINDS in table.py there.
Every question then answers for `--kind ring`, with a certificate.
"""

import numpy as np

from ...operators.operator import POOLINGS
from ...wiring.builder import Builder
from ...wiring.nodes import Node
from ..architecture import check_window, check_wires
from .stacked import Stacked


class Ring(Stacked):
    title = "a ring"
    reads = ("layers", "channels", "pooling", "activation")  # Any other key is refused.

    def check_layers(self) -> None:
        """Refuse what cannot be wired."""
        check_wires(3 * self.size * len(self.layers))
        for layer in self.layers:
            check_window(layer.pooling, 2)

    def wire(self, builder: Builder) -> Node:
        """Add the nodes, and return the one that is scored: here the sum over the ring."""
        below: Node = builder.input
        for layer, channels in builder.each_layer(zip(self.layers, self.channels)):
            mixed = builder.linear(below.sites[:, None], channels, shared=self.keys.shared)
            sites = builder.map(mixed, layer.activation).sites
            pairs = np.column_stack([sites, np.roll(sites, -1)])
            below = builder.reduce(layer.pooling, pairs.ravel(), np.full(self.size, 2))
        return builder.reduce(POOLINGS["sum"], below.sites, np.array([self.size]))
