"""Self-attention without softmax: y'[i] = Σ over heads of O Σ_j ⟨Q y[i], K y[j]⟩ V y[j].

Each head first sums the matrices (V y[j]) (K y[j])ᵀ over j, and then applies that sum to Q y[i]. So the graph
grows with N and not with N². Under a causal mask, the sum runs on from one position to the next.
"""

import numpy as np

from ...errors import ExpressiveError
from ...operators.operator import ACTIVATIONS, POOLINGS
from ...wiring.builder import Builder
from ...wiring.nodes import Node
from ..architecture import Stretch
from ..keys import MAX_CHANNELS
from ..layers import Layer
from .stacked import Stacked

PRODUCT, SUM = POOLINGS["product"], POOLINGS["sum"]


class Attention(Stacked):
    """The weights are E, then the positions p if they are learnt, then Q, K, V and O of each layer.

    With `embedding`, E is two matrices, the one that reads the patch first. Head h has the h-th share of the
    rows of Q, K and V, and of the columns of O.
    """

    title = "an attention network"
    reads = ("layers", "channels", "heads", "positions", "causal", "embedding")
    needs = ("patches", "templates", "channels")

    def layer(self, index: int) -> Layer:
        return Layer(ACTIVATIONS["linear"], PRODUCT)

    def check_layers(self) -> None:
        self.check_sequence()
        heads = self.keys.heads
        for channels in self.channels:
            if channels % heads:
                raise ExpressiveError(
                    f"{heads} heads cannot share {channels} channels equally. Give a multiple of {heads}.",
                    keys=["heads", "channels"],
                )
            if channels**2 // heads > MAX_CHANNELS:
                raise ExpressiveError(
                    f"the heads' matrices have {channels**2 // heads:,} entries, which is past the limit of "
                    f"{MAX_CHANNELS:,}. Use more heads or fewer channels.",
                    keys=["heads", "channels"],
                )

    def growth(self) -> Stretch:
        return Stretch("attention")

    def wire(self, builder: Builder) -> Node:
        builder.layer = 0
        below: Node = builder.input
        if self.keys.embedding:
            below = self._times_matrix(builder, below, self.keys.embedding)
        below = self._times_matrix(builder, below, self.channels[0])
        if self.keys.positions:
            learnt = builder.linear(np.zeros((self.size, 0), np.int64), below.channels, bias=True)
            below = builder.join(SUM, [below, learnt])
        for channels in builder.each_layer(self.channels):
            below = self._attend(builder, below, channels)
        return below

    def _times_matrix(self, builder: Builder, source: Node, channels: int) -> Node:
        return builder.linear(source.sites[:, None], channels, shared=self.keys.shared)

    def _attend(self, builder: Builder, below: Node, channels: int) -> Node:
        query, key, value = (self._times_matrix(builder, below, channels) for _ in range(3))
        # An entry of a head's matrix has a channel of V for its row, and one of K or Q for its column.
        head_width = channels // self.keys.heads
        entries = np.arange(channels * head_width)
        row, within_head = np.divmod(entries[:, None], head_width)
        column = row // head_width * head_width + within_head
        terms = builder.join(PRODUCT, [builder.pick([value], row), builder.pick([key], column)])
        pairs = np.column_stack([self._sums(builder, terms), builder.pick([query], column).sites])
        applied = builder.reduce(PRODUCT, pairs.ravel(), np.full(self.size, 2))
        heads = builder.pick([applied], entries.reshape(channels, head_width))
        return self._times_matrix(builder, heads, channels)

    def _sums(self, builder: Builder, terms: Node) -> list[int]:
        """For each position, the site that sums the terms which it attends to."""
        if not self.keys.causal:
            return [builder.reduce(SUM, terms.sites, np.array([self.size])).first] * self.size
        sums = [terms.first]
        for site in terms.sites[1:].tolist():
            sums.append(builder.reduce(SUM, np.array([sums[-1], site]), np.array([2])).first)
        return sums
