"""A graph seen as a chain of layers, each a linear map, an activation and a pooling.

Trees and plain convolutional networks have this view. It numbers only the sites that a layer hands on, and
calls them *nodes*: the patches first, then each layer's pooled positions in turn. The last is the root.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, TypeGuard

from ...errors import Rejected
from .formulas import Formula
from .graph import Linear, Map, Net, Node, Reduce, Sites, Slides, Wiring, wires
from .meter import spend
from .reader import require


class Layer(NamedTuple):
    """`taps[position]` lists the nodes that a position reads, with None for zero padding."""

    channels: int
    taps: Wiring
    bias: bool
    groups: int
    activation: Formula
    pooling: Formula
    linear: Linear
    reduce: Reduce | None


class Pooled(NamedTuple):
    """A node: its layer, the positions in its window, and their number or what an average divides by."""

    layer: int
    window: list[int]
    divisor: int


class Chain(Net):
    """Each layer has weights of its own: one matrix if the chain is `shared`, or else one at each position.

    Each layer reads only the one before it, unless the chain is an unshared tree.
    """

    layers: list[Layer]
    shared: bool
    widths: list[int]  # Of each node.

    @property
    def root(self) -> int:
        return len(self.widths) - 1

    @cached_property
    def pooled(self) -> dict[int, Pooled]:
        """Every node but the patches, children before their parents."""
        spend(5 * self.sites + self.wires)
        nodes: list[Pooled] = []
        for index, layer in enumerate(self.layers):
            if layer.reduce is None:
                nodes += [Pooled(index, [position], 1) for position in range(len(layer.taps))]
                continue
            first = layer.linear.sites.stop
            for members, divisor in zip(layer.reduce.reads, layer.reduce.divisors):
                window = [site - first for site in members]
                nodes.append(Pooled(index, window, divisor if layer.pooling.averaged else len(window)))
        return dict(enumerate(nodes, self.size))

    def children(self, node: int) -> list[int]:
        """The nodes that a node reads: in a tree, one for each position of its window."""
        layer, window, _ = self.pooled[node]
        return [tap for position in window for tap in self.layers[layer].taps[position] if tap is not None]

    def nodes_of(self, layer: int) -> list[int]:
        return [index for index, node in self.pooled.items() if node.layer == layer]

    @cached_property
    def is_tree(self) -> bool:
        """Whether each position reads one node, and each node and position is used exactly once."""
        if any(layer.groups > 1 or wires(layer.taps) != len(layer.taps) for layer in self.layers):
            return False
        return sum(len(layer.taps) for layer in self.layers) == self.root and set(self.uses) == {1}


def is_tree(net: Net) -> TypeGuard[Chain]:
    return isinstance(net, Chain) and net.is_tree


def is_circuit(net: Net) -> TypeGuard[Chain]:
    """Whether this is a linear tree with product pooling and no biases."""
    linear = is_tree(net) and not net.has_bias and net.activations_are("identity")
    return linear and net.poolings_are("product")


def as_chain(net: Net) -> Chain:
    if not isinstance(net, Chain):
        raise Rejected("the network is not a chain of layers")
    return net


def as_tree(net: Net) -> Chain:
    require(is_tree(net), "the network is not a tree")
    return as_chain(net)


def as_circuit(net: Net) -> Chain:
    require(is_circuit(net), "this is not a linear tree with product pooling and no biases")
    return as_chain(net)


def viewed(net: Net, shared: bool) -> Net:
    """The same graph, as a `Chain` if it is one. `shared` decides only where every layer has one position."""
    steps = _steps(net)
    if steps is None or [linear.slot for linear in net.linears] != list(range(len(net.slots))):
        return net
    if any(activation.has("mixes_channels") for activation in net.activations):
        return net
    matrices = [len(slot.columns) for slot in net.slots]
    distinct = all(list(linear.matrices) == list(range(n)) for linear, n in zip(net.linears, matrices))
    if not distinct and max(matrices) > 1:
        return net

    chain = Chain(net.description, net.words, net.nodes, net.slots, net.channels, net.settings)
    chain.shared = not distinct or (shared and max(matrices) == 1)
    chain.layers, chain.widths = [], [net.templates] * net.size
    numbers = {site: site for site in range(net.size)}  # The node of each site that is handed on.
    below, in_sequence, no_pooling = net.nodes[0], True, Formula("none", "ab")
    for linear, active, reduce in steps:
        read = _sites_read(linear.reads)
        if any(site not in numbers for site in read):
            return net
        in_sequence = in_sequence and all(site in below.sites for site in read)
        if isinstance(linear.reads, Slides):
            taps: Wiring = replace(linear.reads, first=numbers[linear.reads.first])
        else:
            taps = [[numbers.get(site) for site in sites] for sites in linear.reads]
        operators = active.activation, reduce.pooling if reduce else no_pooling
        chain.layers.append(
            Layer(linear.channels, taps, linear.bias, linear.groups, *operators, linear, reduce)
        )
        below = reduce or active
        numbers.update(zip(below.sites, range(len(chain.widths), len(chain.widths) + below.size)))
        chain.widths += [below.channels] * below.size
    ends_in_root = below.size == 1 and net.nodes[-1].reads == [[below.first]]
    return chain if ends_in_root and (in_sequence or (chain.is_tree and not chain.shared)) else net


def _steps(net: Net) -> list[tuple[Linear, Map, Reduce | None]] | None:
    """Each hidden layer as a linear map that is activated, and perhaps pooled. None if one is not so."""
    layers: list[list[Node]] = [[] for _ in net.channels]
    for node in net.nodes[1:-1]:
        layers[node.layer].append(node)
    steps: list[tuple[Linear, Map, Reduce | None]] = []
    for nodes in layers:
        match nodes:
            case [Linear() as linear, Map() as active]:
                steps.append((linear, active, None))
            case [Linear() as linear, Map() as active, Reduce() as reduce]:
                if any(site not in active.sites for site in _sites_read(reduce.reads)):
                    return None
                steps.append((linear, active, reduce))
            case _:
                return None
        if active.source is not linear or not wires(linear.reads):
            return None
    return steps


def _sites_read(wiring: Wiring) -> Sites:
    """Slides read one node, so its first site stands for them all."""
    if isinstance(wiring, Slides):
        return [wiring.first]
    return [site for sites in wiring for site in sites if site is not None]
