"""Where the score is a product of small factors, their minors multiply. See proofs/kronecker.md."""

from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import mul
from typing import Any, NamedTuple

from ..core.batches import Batch, Numbers
from ..core.counts import power_product
from ..core.degrees import activation_degrees
from ..core.facts import Fact, RankAtLeast
from ..core.graph import Linear, Map, Net, Node, Reduce, Sites
from ..core.meter import spend
from ..core.reader import indices, integer, items, require
from ..core.tables import BatchForward
from ..core.vectors import Vectors, read_prime
from ..core.weights import Weights

FREE = -1  # In place of a patch's template.

Entries = tuple[tuple[int, ...], ...]  # For each channel, a residue for each input, first patch slowest.


class Table(NamedTuple):
    """A site's value: the free patches that it depends on, in order, and the place of its `entries`."""

    scope: tuple[int, ...]
    kind: int


def replay(net: Net, evidence: Any) -> list[Fact]:
    require(net.is_polynomial, "the network is not polynomial")
    net.require_one_score()
    rows, prime = net.rows(evidence["rows"]), read_prime(evidence["prime"])
    inputs = [integer(template, FREE, net.templates - 1) for template in items(evidence["inputs"], net.size)]
    letters = integer(evidence["letters"], 1, net.templates)
    tables = Tables(Weights(net, evidence["weights"]), prime, letters)
    # A factor of one side that is nowhere zero only scales the rows or the columns.
    factors = [
        factor
        for factor in tables.factors(inputs)
        if len({patch in rows for patch in factor.scope}) > 1 or not all(tables.entries[factor.kind][0])
    ]

    @cache
    def side(kind: int, on_rows: tuple[bool, ...], *minor: tuple[int, ...]) -> int:
        left, right = (
            tables.offsets([k for k, on in enumerate(on_rows) if on == s], len(on_rows)) for s in (1, 0)
        )
        spend(len(minor[0]) ** 2)
        entries = tables.entries[kind][0]
        matrix = [[entries[left[i] + right[j]] for j in minor[1]] for i in minor[0]]
        require(Vectors().is_nonsingular(matrix, prime), "a minor is singular")
        return len(matrix)

    blocks, sides = sorted(tables.combined(None, 0, group) for group in _overlapping(factors)), []
    for (scope, kind), minor in zip(blocks, items(evidence["minors"], len(blocks))):
        lines = [tuple(indices(listed, 2**24, len(minor[0]))) for listed in items(minor, 2)]
        sides.append(side(kind, tuple(patch in rows for patch in scope), *lines))
    return [RankAtLeast(power_product(sides), rows, evidence["weights"])]


def _overlapping(factors: list[Table]) -> list[list[Table]]:
    """The factors, grouped so that no two groups share a patch."""
    blocks: dict[int, tuple[set[int], list[Table]]] = {}
    for factor in factors:
        scope = set(factor.scope or [FREE])
        touched = {id(blocks[patch]): blocks[patch] for patch in scope if patch in blocks}.values()
        block = scope.union(*(patches for patches, _ in touched)), [factor]
        block[1].extend(other for _, group in touched for other in group)
        spend(len(block[0]) + len(block[1]))
        blocks.update(dict.fromkeys(block[0], block))
    return list({id(group): group for _, group in blocks.values()}.values())


class Tables:
    """Equal entries are kept once, so that work which repeats is done once."""

    def __init__(self, weights: Weights, prime: int, letters: int) -> None:
        self.net, self.weights, self.prime, self.letters = weights.net, weights, prime, letters
        self.forward = BatchForward(weights, Numbers(Vectors(), prime))
        self.entries: list[Entries] = []
        self.kinds: dict[Entries, int] = {}
        self.made: dict[tuple[Any, ...], int] = {}

    def factors(self, inputs: list[int]) -> Iterator[Table]:
        """Where the score is homogeneous in a site with one live channel, that channel is a factor of it."""
        values: dict[int | None, Table | None] = {None: None}
        patch, split = cache(self._patch), cache(self._split)
        for site, (node, reads, degree) in reversed(self._uses().items()):
            if site < self.net.size:
                table = Table((site,) * (inputs[site] == FREE), patch(inputs[site]))
            else:
                table = self.combined(node, site - node.first, [values[read] for read in reads])
            if degree and (parts := split(table.kind, degree)):
                yield Table(table.scope, parts[0])
                table = Table((), parts[1])
            values[site] = table

    def _uses(self) -> dict[int, tuple[Node, Sites, int | None]]:
        """From the last site to the first: its live reads, and the score's degree in it, if it has one."""
        net, found, live_taps = self.net, {}, dict[tuple[int, ...], tuple[list[bool], bool]]()
        spend(60 * net.sites + 10 * net.wires)
        degrees: dict[int | None, int | None] = {net.sites - 1: 1}
        for node in reversed(net.nodes):
            own = _own_degree(node)
            for position in reversed(range(node.size)):
                if (site := node.first + position) not in degrees:
                    continue
                reads, factor = node.reads[position] if node.reads else [], own
                if isinstance(node, Linear) and node.slot is not None:
                    matrix = self.weights.slots[node.slot][node.matrices[position]]
                    if (key := (id(matrix), len(reads), node.bias)) not in live_taps:
                        live_taps[key] = _live_taps(matrix, len(reads), node.bias)
                    live, biased = live_taps[key]
                    reads = [tap if is_live else None for tap, is_live in zip(reads, live)]
                    factor = 1 if sum(live) == 1 and not biased else None
                found[site] = node, reads, (degree := degrees[site])
                for source in reads:
                    before = degrees.get(source, 0)
                    degrees[source] = None
                    if degree and factor and before is not None:
                        # A positive exponent matters only modulo prime - 1.
                        degrees[source] = (before + degree * factor - 1) % (self.prime - 1) + 1
        return found

    def _kind(self, channels: Sequence[Any], size: int) -> int:
        entries = tuple(tuple(self.forward.numbers.filled(channel, size).values) for channel in channels)
        spend(size * len(channels))
        return self._numbered(tuple(row * (size // len(row)) for row in entries))

    def _numbered(self, entries: Entries) -> int:
        if entries not in self.kinds:
            self.kinds[entries] = len(self.entries)
            self.entries.append(entries)
        return self.kinds[entries]

    def _patch(self, template: int) -> int:
        templates = range(self.letters) if template == FREE else [template]
        return self._kind(self.forward.features(templates), len(templates))

    def _split(self, kind: int, degree: int) -> tuple[int, int] | None:
        """The power of the one live channel, and the constant that is left in its place."""
        entries = self.entries[kind]
        live = [row for row in entries if any(row)] or [entries[0]]
        if len(live) > 1:
            return None
        spend(20 * len(live[0]))
        power = tuple(pow(entry, degree, self.prime) for entry in live[0])
        return self._numbered((power,)), self._numbered(tuple((int(any(row)),) for row in entries))

    def combined(self, node: Node | None, position: int, read: Sequence[Table | None]) -> Table:
        """A node's value at a position or, without a node, the product of the tables."""
        scope = tuple(sorted({patch for table in read if table for patch in table.scope}))
        require(len(scope) <= 24, "a factor has too many free patches")
        places = [table and (table.kind, *map(scope.index, table.scope)) for table in read]
        key = (self._operation(node, position), *places)
        if key not in self.made:
            channels: Any = [self._spread(place, len(scope)) if place else None for place in places]
            if isinstance(node, Linear):
                result = self.forward.linear(node, position, channels)
            elif isinstance(node, Map):
                result = self.forward.map(node, *channels)
            elif isinstance(node, Reduce):
                result = self.forward.reduce(node, position, channels)
            else:
                result = [reduce(mul, (only for [only] in channels))]
            self.made[key] = self._kind(result, self.letters ** len(scope))
        return Table(scope, self.made[key])

    def _operation(self, node: Node | None, position: int) -> Any:
        """What tells apart two sites that read the same."""
        if isinstance(node, Linear) and node.slot is not None:
            return id(self.weights.slots[node.slot][node.matrices[position]]), node.groups, node.bias
        if isinstance(node, Reduce):
            return node.pooling, node.divisors[position]
        return node.activation if isinstance(node, Map) else node

    def _spread(self, place: tuple[int, ...], patches: int) -> list[Any]:
        """A table's channels on every input of more patches, among which its own are the `axes`."""
        kind, *axes = place
        spend((2 + len(self.entries[kind])) * self.letters**patches)
        picks = [0]
        for axis in range(patches):
            if axis in axes:
                picks = [pick * self.letters + letter for pick in picks for letter in range(self.letters)]
            else:
                picks = [pick for pick in picks for _ in range(self.letters)]
        return [Batch(self.forward.numbers, [row[pick] for pick in picks], 1) for row in self.entries[kind]]

    def offsets(self, axes: list[int], patches: int) -> list[int]:
        """Where the inputs lie that are off template 0 only on these axes."""
        found = [0]
        for axis in axes:
            step = self.letters ** (patches - 1 - axis)
            found = [offset + letter * step for offset in found for letter in range(self.letters)]
        return found


def _own_degree(node: Node) -> int | None:
    """The degree of an activation or a pooling in each argument, if it is homogeneous in each."""
    if isinstance(node, Map):
        least, most = activation_degrees(node.activation)
        return most if least == most > 0 else None
    if isinstance(node, Reduce) and (node.pooling.has("product") or all(len(w) == 1 for w in node.reads)):
        return 1
    return None


def _live_taps(matrix: list[list[Any]], taps: int, bias: bool) -> tuple[list[bool], bool]:
    """Which taps a matrix reads, and whether it adds a bias."""
    spend(len(matrix) * len(matrix[0]))
    used = list(map(any, zip(*matrix)))
    share = (len(used) - bias) // max(taps, 1)
    return [any(used[tap * share : (tap + 1) * share]) for tap in range(taps)], bias and used[-1]
