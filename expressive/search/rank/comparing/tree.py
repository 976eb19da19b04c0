"""The weights of the best comparisons in an unshared tree."""

from collections import defaultdict

from expressive.checker.graph.partition import Rows
from expressive.checker.legacy.old_chain import Chain, Pool
from expressive.search.rank.comparing.tree_search import Move, Search, is_maximum, search_tree
from expressive.search.rank.triangular import Draft, Plan, Term, Triangular

REASON = "weights that write each side's input as a number, and compare the two"


def tree_plan(graph: Chain, rows: Rows) -> Plan | None:
    """B = M is enough here: the digits do not overlap, and 1/M in a constant keeps a determinant from 0."""
    if (found := search_tree(graph, rows)) is None:
        return None
    return Plan(found.value, REASON, lambda: _Writer(graph, rows, found).written(), graph.templates, True)


class _Writer:
    """Goes down the tree. Each node gets a move, and says how to read the result off its channels."""

    def __init__(self, graph: Chain, rows: Rows, found: Search) -> None:
        self.graph, self.found, self.rows, self.draft = graph, found, set(rows), Draft(graph, rows)
        self.lanes: dict[int, list[int]] = {graph.root: [0]}  # The parent's channels that a node feeds.
        self.readouts: dict[int, list[tuple[int, int, int]]] = defaultdict(list)  # Channel, factor, power.
        self.moves: dict[int, Move] = {}
        self.most_digits = 0
        # The patches where a constant reaches the score, and those where it shifts a comparison.
        self.raised: list[int] = []
        self.shifted: list[int] = []

    def written(self) -> Triangular:
        graph, root = self.graph, self.found.read[-1]
        if root.cross.number(graph.templates) + root.shifts >= self.found.value:
            self.moves[graph.root] = root.move
        else:
            self._plain_code()
        for node in range(graph.root, graph.size - 1, -1):
            if node in self.moves:
                scale, factors = self._pool(node).divisor(node), self._make(node, self.moves[node])
                self.readouts[node] = [(channel, scale * factor, 0) for channel, factor in enumerate(factors)]
        for patch in self.raised:
            self._add_constant(patch, 1, 2 * self.most_digits + 1)
        for patch in self.raised or self.shifted:
            self._add_constant(patch, 1, -1)
        for terms, mix in zip(self.draft.terms, graph.mixes):
            for position, child in enumerate(mix.taps[:, 0].tolist()):
                readout = self.readouts.get(child, ())
                terms += [Term(position, out, *read) for out in self.lanes.get(child, ()) for read in readout]
        return self.draft.finished()

    def _plain_code(self) -> None:
        """Rank 2 if the root carries patches of both sides, and else 1."""
        self.moves[self.graph.root] = "code"
        carried = self._carried([self.graph.root])
        self._add_constant(carried[0], 1, 0)
        for pair in self._pairs(carried)[:1]:
            self.draft.pair(*pair, 2)
            for patch in pair:
                self.readouts[patch].append((1, 1, 0))

    def _pool(self, node: int) -> Pool:
        return self.graph.layers[int(self.graph.node_layers[node])][1]

    def _picked(self, node: int) -> list[int]:
        return [self.graph.children[node][k] for k in self.found.picks[node - self.graph.size]]

    def _carriers(self, node: int) -> list[int]:
        pool = self._pool(node)
        return self._picked(node)[: pool.channels] if is_maximum(pool) else self.graph.children[node]

    def _carried(self, tops: list[int]) -> list[int]:
        nodes = list(tops)
        for node in nodes:
            nodes += self._carriers(node) if node >= self.graph.size else []
        return [node for node in nodes if node < self.graph.size]

    def _pairs(self, patches: list[int]) -> list[tuple[int, int]]:
        rows = [patch for patch in patches if patch in self.rows]
        return list(zip(rows, (patch for patch in patches if patch not in self.rows)))

    def _ask(self, child: int, move: Move, *lanes: int) -> None:
        self.moves[child], self.lanes[child] = move, list(lanes)

    def _add_constant(self, patch: int, factor: int, power: int) -> None:
        self.readouts[patch] += [(template, factor, power) for template in range(self.graph.templates)]

    def _make(self, node: int, move: Move) -> list[int]:
        children, read = self.graph.children[node], self.found.read
        if move in ("code", "split"):
            first, *others = carriers = self._carriers(node)
            apart = is_maximum(self._pool(node))
            for lane, child in enumerate(carriers):
                self._ask(child, "code", lane if apart else int(lane > 0 and move == "split"))
            if move == "code":
                return [1] * (len(carriers) if apart else 1)
            self.shifted = self._spell([first], others, self.graph.templates)[:1]
            return [1] + [-1] * (len(others) if apart else 1)
        if move == "ladder":
            self._ladder([child for child in children if child < self.graph.size])
        elif move == "contest":
            first, second = self._picked(node)[:2]
            self._ask(first, "code", 0)
            self._ask(second, "code", 0)
            self.raised = self._spell([first], [second], self.graph.templates)
        elif move == "tests" and not any(read[child].tests for child in children):
            first, second = sorted(self._picked(node)[:2], key=children.index)
            self._ask(first, "code", 0)
            self._ask(second, "code", 0, 1)
            self._spell([first], [second], 2, most=1)
            return [1, -1]
        elif move == "pass":
            best = max(children, key=lambda child: (read[child].cross, read[child].shifts))
            self._ask(best, read[best].move, 0)
        else:
            for child in children:
                if read[child].tests if move == "tests" else read[child].cross:
                    self._ask(child, "tests" if move == "tests" else read[child].move, 0)
        return [1]

    def _spell(self, first: list[int], second: list[int], values: int, most: int | None = None) -> list[int]:
        """Make the first group's code, less the second's, a comparison. Returns a patch of each group."""
        groups = self._carried(first), self._carried(second)
        group = {patch: k for k in (0, 1) for patch in groups[k]}
        pairs = self._pairs(list(group))[:most]
        for power, (row, column) in enumerate(pairs):
            together = group[row] == group[column]
            self.draft.pair(row, column, values, opposed=together)
            for patch in (row, column):
                self.readouts[patch] += [(template, template, power) for template in range(1, values)]
            if together:
                self._add_constant(groups[1 - group[row]][0], values - 1, power)
        self.most_digits = max(self.most_digits, len(pairs))
        return [patches[0] for patches in groups]

    def _ladder(self, patches: list[int]) -> None:
        steps, pairs = self.graph.templates - 1, self._pairs(patches)
        alphabet = tuple(((k, template),) for k in range(len(pairs)) for template in range(1, steps + 1))
        self.draft.digit(*(self.draft.changing(side, alphabet) for side in zip(*pairs)))
        self.raised = [patch for pair in pairs for patch in pair]
        for k, pair in enumerate(pairs):
            for patch in pair:
                self.lanes[patch] = [0]
                self.readouts[patch] += [(d, k * steps + d, 0) for d in range(1, steps + 1)]
