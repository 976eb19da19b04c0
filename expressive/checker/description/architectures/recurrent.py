"""A stack of recurrent layers: h[t] = P(σ(A h[t−1]), σ(B below[t])), where h[0] = σ(B below[0])."""

from collections.abc import Iterator

import numpy as np

from ...wiring.builder import Builder
from ...wiring.nodes import Indices, Node
from ..architecture import Stretch, check_window
from ..layers import Layer
from .stacked import Stacked


class Recurrent(Stacked):
    """A layer's weights are two entries of a weights file: B, then A. A single step has no A."""

    title = "a recurrent network"
    reads = ("layers", "channels", "pooling", "activation", "bias")

    def check_layers(self) -> None:
        self.check_sequence()
        for layer in self.layers:
            check_window(layer.pooling, min(self.size, 2))

    def growth(self) -> Stretch:
        return Stretch("recurrence")

    def wire(self, builder: Builder) -> Node:
        below, shared = builder.input.sites, self.keys.shared
        for layer, channels in builder.each_layer(zip(self.layers, self.channels)):
            mixed = builder.linear(below[:, None], channels, shared=shared, bias=layer.bias)
            fed = builder.map(mixed, layer.activation)
            states = [fed, *run_cell(builder, layer, fed.first, fed.sites[1:], shared)]
            below = np.array([state.first for state in states])
        return states[-1]


def run_cell(builder: Builder, layer: Layer, state: int, fed: Indices, shared: bool) -> Iterator[Node]:
    """The states that follow the site `state`, one at a time. Each pools σ(A state) with a site of `fed`."""
    if not len(fed):
        return
    channels = builder.site_channels[state]
    slot = builder.slot(1 if shared else len(fed), channels, [channels + layer.bias])
    for step, site in enumerate(fed.tolist()):
        matrix = np.array([0 if shared else step])
        mixed = builder.linear(np.array([[state]]), channels, bias=layer.bias, slot=slot, matrices=matrix)
        members = np.array([builder.map(mixed, layer.activation).first, site])
        pooled = builder.reduce(layer.pooling, members, np.array([2]))
        state = pooled.first
        yield pooled
