"""Any graph as gathers and matrix products, a few for each node. A value is [position, channel, batch]."""

from functools import reduce

import numpy as np

from expressive.checker.graph.graph import Graph
from expressive.checker.wiring.nodes import PADDING, Indices, Linear, Map, Reduce
from expressive.interop.parameters import Store, blocks, stores
from expressive.interop.program import INPUT, Program

# A value, and the row of it that holds each position.
Rows = tuple[str, Indices]


def wire(graph: Graph, program: Program) -> None:
    """Exports are recognized by their steps, so those of a given network must never change."""
    patches = program.reshape(INPUT, -1, graph.templates, graph.size)
    patches = program.add("Transpose", patches, perm=[2, 1, 0])
    if "F" in program.weights:
        patches = program.add("MatMul", program.add("Transpose", "F", perm=[1, 0]), patches)
    wiring = _Wiring(graph, program, (patches, np.arange(graph.size)))
    for node in graph.nodes[1:]:
        if isinstance(node, Linear):
            wiring.values.append(wiring.fixed(node) if node.slot is None else wiring.linear(node))
        elif isinstance(node, Map):
            wiring.values.append(wiring.map(node))
        elif isinstance(node, Reduce):
            wiring.values.append(wiring.reduce(node))
    program.add("Transpose", program.reshape(wiring.values[-1][0], graph.outputs, -1), perm=[1, 0])


class _Wiring:
    """`values` has an entry for each node so far."""

    def __init__(self, graph: Graph, program: Program, patches: Rows) -> None:
        self.graph, self.program, self.values = graph, program, [patches]
        self.stores: dict[int, list[Store]] = {}
        for store in stores(graph):
            self.stores.setdefault(store.slot, []).append(store)

    def pile(self, sites: Indices) -> tuple[str, Indices, int]:
        """The nodes of these sites in one value, each site's row, and the number of rows: that of PADDING."""
        real = sites != PADDING
        owners = np.unique(self.graph.owners[sites[real]]).tolist() or [len(self.values) - 1]
        rows, count = np.zeros_like(sites), 0
        for owner in owners:
            own = real & (self.graph.owners[sites] == owner)
            rows[own] = count + self.values[owner][1][sites[own] - self.graph.nodes[owner].first]
            count += self.graph.nodes[owner].size
        value = self.program.concat(*(self.values[owner][0] for owner in owners))
        return value, np.where(real, rows, count), count

    def read(self, sites: Indices) -> str:
        """A row for each of these sites, which are equally wide."""
        value, rows, count = self.pile(sites)
        if padded := (sites == PADDING).any():
            value = self.program.add("Pad", value, self.program.constant(np.array([0, 0, 0, 1, 0, 0])))
        return (
            self.program.gather(value, rows)
            if padded or not np.array_equal(rows, np.arange(count))
            else value
        )

    def zeros(self, positions: int, channels: int) -> str:
        patches = self.program.gather(self.values[0][0], np.zeros(positions))
        return self.program.add(
            "Mul", self.program.gather(patches, np.zeros(channels), 1), self.program.number(0)
        )

    def fixed(self, node: Linear) -> Rows:
        assert node.fixed is not None
        parts = [self.read(column) for column in node.taps.T]
        parts += [self.zeros(node.size, 1)] if (node.fixed == PADDING).any() else []
        value = self.program.concat(*parts, axis=1)
        if not np.array_equal(node.fixed, np.arange(node.inputs[0])[:, None]):
            picks = np.where(node.fixed == PADDING, node.inputs[0], node.fixed)
            terms = [self.program.gather(value, column, 1) for column in picks.T]
            value = reduce(lambda a, b: self.program.add("Add", a, b), terms)
        return value, np.arange(node.size)

    def linear(self, node: Linear) -> Rows:
        parts = blocks(self.graph, node)
        values = [self._product(node, positions) for positions in parts]
        return self.program.concat(*values), np.argsort(np.concatenate(parts))

    def _taps(self, node: Linear, taps: Indices, columns: int) -> str:
        """What each position reads, as [position, in, batch], or [position, group, in, batch]."""
        value, (positions, count) = self.read(taps.ravel()), taps.shape
        width = columns // count
        if node.groups == 1:
            return self.program.reshape(value, positions, count * width, -1) if count > 1 else value
        value = self.program.reshape(value, positions, count, node.groups, width, -1)
        value = self.program.add("Transpose", value, perm=[0, 2, 1, 3, 4])
        return self.program.reshape(value, positions, node.groups, count * width, -1)

    def _product(self, node: Linear, positions: Indices) -> str:
        assert node.slot is not None
        program, taps, used = self.program, node.taps[positions], node.matrices[positions]
        store = next(store for store in self.stores[node.slot] if used[0] in store.matrices)

        def stack(kind: str) -> str:
            name, choice = f"{store.name}_{kind}", f"{store.name}_choice"
            value = program.add("Gather", name, choice, axis=0) if choice in program.weights else name
            as_stored = len(program.weights[name]) == 1 or np.array_equal(used, store.matrices)
            return value if as_stored else program.gather(value, np.searchsorted(store.matrices, used))

        columns = node.inputs[positions[0] % len(node.inputs)] - node.bias
        # Where every tap is padding, the zeros are cut from the node before, if that is as wide.
        below = self.graph.nodes[len(self.values) - 1].channels // node.groups
        if (taps == PADDING).all() and not 0 < columns == below * taps.shape[1]:
            value = self.zeros(len(positions), node.channels)
        elif node.groups == 1:
            read = self._taps(node, taps, columns)
            value = program.add("MatMul", stack("weight"), read)
        else:
            read, sides = self._taps(node, taps, columns), (node.channels // node.groups, columns)
            weight = program.reshape(stack("weight"), -1, node.groups, *sides)
            value = program.reshape(program.add("MatMul", weight, read), len(positions), node.channels, -1)
        return (
            program.add("Add", value, program.reshape(stack("bias"), -1, node.channels, 1))
            if node.bias
            else value
        )

    def map(self, node: Map) -> Rows:
        value, rows, count = self.pile(node.reads)
        if count > node.size:
            value, rows = self.program.gather(value, rows), np.arange(node.size)
        return self.program.activate(node.activation, value, node.channels), rows

    def reduce(self, node: Reduce) -> Rows:
        """Join neighbours in every window until one is left. Past two members, a pooling is associative."""
        program, sizes = self.program, np.diff(node.starts)
        value, rows, count = self.pile(node.members)
        while sizes.max() > 1:
            place = np.arange(len(rows)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
            kept = np.flatnonzero(place % 2 == 0)
            alone = (place == np.repeat(sizes, sizes) - 1)[kept]
            a, b = (program.gather(value, rows[kept[~alone] + side]) for side in (0, 1))
            rest = [program.gather(value, rows[kept[alone]])] if alone.any() else []
            value = program.concat(program.apply(node.pooling, a=a, b=b), *rest)
            rows, sizes = np.argsort(np.argsort(alone, kind="stable")), (sizes + 1) // 2
        if not node.pools and not np.array_equal(np.sort(rows), np.arange(count)):
            value, rows = program.gather(value, rows), np.arange(len(rows))
        if node.pooling.averaged and node.divisors.max() > 1:
            divisors = node.divisors[np.argsort(rows)].astype(program.rounded.dtype)
            divisors = divisors[:1] if np.ptp(divisors) == 0 else divisors
            value = program.add("Div", value, program.constant(divisors[:, None, None]))
        return value, rows
