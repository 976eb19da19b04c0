"""Weights under which some units compare a row number with a column number. See proofs/triangular.md.

The evidence gives the weights and the inputs. The rule runs the network exactly, and reads the rank off the
score.
"""

from bisect import bisect
from collections import defaultdict
from fractions import Fraction
from functools import cmp_to_key, lru_cache
from itertools import pairwise
from math import prod
from typing import Any

from ..core import large
from ..core.facts import Fact, RankAtLeast, Rows
from ..core.fold import fold
from ..core.formulas import Formula
from ..core.graph import Linear, Map, Net, Node, Reduce, Slides, wires
from ..core.large import MINUS, ONE, ZERO, Form, Kink, Polynomial, Value, combination, degree, minus, sign
from ..core.meter import spend
from ..core.reader import indices, integer, items, number, require

Channels = dict[int, Value]  # Those that are left out are zero.
_BIAS: Channels = {0: Value(ONE)}


def replay(net: Net, evidence: Any) -> list[Fact]:
    rows = net.rows(evidence["rows"])
    score = fold(net, _Run(net, rows, evidence)).get(0, ZERO).written()
    return [RankAtLeast(_rank(score), rows)]


def _rank(score: Form) -> int:
    linear = [atom for atom in score if isinstance(atom, tuple)]
    terms = {atom: p for atom, p in score.items() if isinstance(atom, Kink | frozenset)}
    if not terms:
        return max(len({side for _, side, _ in linear}), int(bool(score)))
    groups = [atom if isinstance(atom, frozenset) else [atom] for atom in terms]
    kinks = [kink for group in groups for kink in group]
    digits = [digit for kink in kinks for digit in kink.digits]
    require(all(kink.values for kink in kinks), "a unit that the score depends on compares no two numbers")
    require(len(set(digits)) == len(digits), "two comparisons share a digit")
    spend(sum(kink.values.bit_length() for kink in kinks) ** 2 // 2**14)
    cross = sum(prod(kink.values for kink in group) - 1 for group in groups)

    # Two reasons for the rank to be one more than that of the mixed differences.
    only_kinks = len(terms) == len(score) and sum(kink.offset > 0 for kink in kinks) == 1
    highs = [degree(p) + (degree(atom.high) if isinstance(atom, Kink) else 0) for atom, p in terms.items()]
    size = max(highs + [degree(score[atom]) for atom in linear])
    gap = min(degree(p) + (atom.gap if isinstance(atom, Kink) else 0) for atom, p in terms.items())
    return cross + (only_kinks or degree(score.get(None, {})) > max(size, 2 * size - gap))


class _Run:
    """The arithmetic. `changes[patch]` maps each setting that changes the patch to its template there."""

    def __init__(self, net: Net, rows: Rows, evidence: Any) -> None:
        self.background = indices(evidence["background"], net.templates, net.size)
        self.changes: dict[int, dict[Any, int]] = {}
        self.settings: list[int] = []
        for digit, sides in enumerate(items(evidence["digits"])):
            counts = {
                self._read_side(net, rows, digit, side, items(sides, 2)[side], evidence) for side in (0, 1)
            }
            require(len(counts) == 1, "the sides of a digit have unequally many settings")
            self.settings += counts
        self.weights: dict[tuple[int, int | None], dict[int, dict[int, Polynomial]]] = defaultdict(dict)
        for slot, cells in zip(range(len(net.slots)), items(evidence["weights"], len(net.slots))):
            for matrix, out, column, coefficient, power in items(cells):
                key = slot, None if matrix is None else integer(matrix, 0, len(net.slots[slot].columns) - 1)
                row = self.weights[key].setdefault(integer(out, 0, net.slots[slot].rows - 1), {})
                term = {integer(power, -(2**53), 2**53): number(coefficient)}
                require(all(term.values()), "a term is zero")
                large.add_product(row.setdefault(integer(column, 0, 2**53), {}), term, ONE)
        self.net, self.firsts = net, [node.first for node in net.nodes]
        self.rows_of, self.needed = lru_cache(4)(self._rows_of), self._needed()
        self.kinks: dict[Any, Kink] = {}
        self.readers: dict[Linear, dict[int, list[int]]] = {}  # Of each input channel of a fixed matrix.

    def _read_side(self, net: Net, rows: Rows, digit: int, side: int, given: Any, evidence: Any) -> int:
        """Setting 0 is the background. The alphabet lists how each other setting differs from it."""
        listed, alphabet = items(given, 2)
        patches = indices(listed, net.size)
        for patch in patches:
            require(patch not in self.changes and (patch not in rows) == side, "a digit has a wrong patch")
            self.changes[patch] = {}
        settings = items(evidence["alphabets"][integer(alphabet, 0)])
        for setting, changes in enumerate(settings, 1):
            spend(10 + 10 * len(changes))
            for place, template in changes:
                changed = self.changes[patches[integer(place, 0)]]
                changed[digit, side, setting] = integer(template, 0, net.templates - 1)
        return len(settings) + 1

    def _needed(self) -> set[Node]:
        """The nodes that reach the score through no slot of zeros. The others may hold anything."""
        needed, used = {self.net.nodes[-1]}, {slot for slot, _ in self.weights}
        for node in reversed(self.net.nodes):
            if isinstance(node, Linear) and node.slot is not None and node.slot not in used:
                continue
            if node in needed:
                spend(0 if isinstance(node.reads, Slides) else 3 * wires(node.reads))
                read = [[node.reads.first]] if isinstance(node.reads, Slides) else node.reads
                needed |= {self._owner(site) for sites in read for site in sites if site is not None}
        return needed

    def _owner(self, site: int) -> Node:
        return self.net.nodes[bisect(self.firsts, site) - 1]

    def input(self, patch: int) -> Channels:
        usual = self.background[patch]
        forms: dict[int, Form] = {usual: {None: ONE}}
        for atom, template in self.changes.get(patch, {}).items():
            if template != usual:
                forms.setdefault(template, {})[atom], forms[usual][atom] = ONE, MINUS
        if len(forms) == 1:
            return {usual: Value(ONE)}
        return {template: Value({}, 0, 1, form) for template, form in forms.items()}

    def linear(self, node: Linear, position: int, taps: list[Channels | None]) -> Channels:
        if node not in self.needed:
            return {}
        if node.slot is None:
            return self._fixed(node, position, taps)
        taps, result = [*taps, _BIAS], {}
        for out, row in self.rows_of(node, node.matrices[position], len(taps) - 1).items():
            spend(5 + len(row))
            terms = [(weight, read[k]) for tap, k, weight in row if (read := taps[tap]) and k in read]
            if terms:
                result[out] = combination(terms)
        return result

    def _rows_of(self, node: Linear, matrix: int, taps: int) -> dict[int, list[tuple[int, int, Polynomial]]]:
        """For each channel, the weights that are not zero, each with its tap and that tap's channel."""
        assert node.slot is not None
        columns = self.net.slots[node.slot].columns[matrix] - node.bias
        rows = defaultdict(list)
        for given in (None, matrix):
            for out, row in self.weights.get((node.slot, given), {}).items():
                spend(5 * len(row))
                for column, weight in row.items():
                    require(column < columns + node.bias, "a weight lies outside its matrix")
                    tap, channel = taps, 0  # The bias is one more tap.
                    if column < columns:
                        tap, channel = divmod(column, width := columns // taps)
                        channel += out // (node.channels // node.groups) * width
                    rows[out].append((tap, channel, weight))
        return rows

    def _fixed(self, node: Linear, position: int, taps: list[Channels | None]) -> Channels:
        inputs: Channels = {}
        start = 0
        for site, tap in zip(node.reads[position], taps):
            inputs.update((start + channel, value) for channel, value in (tap or {}).items())
            start += self._owner(site).channels
        if node not in self.readers:
            spend(5 * sum(map(len, node.fixed)))
            self.readers[node] = defaultdict(list)
            for out, summed in enumerate(node.fixed):
                for channel in summed:
                    self.readers[node][channel].append(out)
        terms: dict[int, list[tuple[Polynomial, Value]]] = defaultdict(list)
        for channel, value in inputs.items():
            for out in self.readers[node][channel]:
                terms[out].append((ONE, value))
        return {out: combination(listed) for out, listed in terms.items()}

    def map(self, node: Map, channels: Channels) -> Channels:
        activation = node.activation
        if node not in self.needed or (kind := _kind(activation)) == "identity":
            return channels
        require(kind, "an activation changes a non-negative number")
        spend(10 * len(channels))
        if kind == "tanh":
            return {channel: self._tanh(value) for channel, value in channels.items()}
        result = dict(channels)
        for channel, value in channels.items():
            if not value.is_signed(1):
                result[channel] = self._larger(value, ZERO)
                if result[channel] is not value and kind != "relu":
                    require(activation.has("homogeneous"), "an activation bends a negative number")
                    slope = -activation(-1)
                    parts = [(slope, value), (1 - slope, result[channel])]
                    result[channel] = combination(({0: factor}, part) for factor, part in parts if factor)
        return result

    def reduce(self, node: Reduce, position: int, members: list[Channels]) -> Channels:
        if node not in self.needed:
            return {}
        channels = {channel for member in members for channel in member}
        spend(3 * len(members) * len(channels))
        values = {channel: [member.get(channel, ZERO) for member in members] for channel in channels}
        if len(members) > 1 and not node.pooling.has("additive"):
            require(node.pooling.has("maximum"), "a pooling is neither a maximum nor a sum")
            return {channel: self._largest(listed) for channel, listed in values.items()}
        share: Polynomial = {0: Fraction(1, node.divisors[position])} if node.divisors[position] > 1 else ONE
        return {
            channel: combination((share, value) for value in listed) for channel, listed in values.items()
        }

    def _largest(self, values: list[Value]) -> Value:
        """Drop what plainly loses. Then each side's values meet, before the sides meet each other."""
        best = values[0]
        for value in values:
            if (large.compare(value.base, best.base), value.size) > (0, best.size):
                best = value
        left = [
            value
            for value in dict.fromkeys(values)
            if value is best or not combination([(ONE, best), (MINUS, value)]).is_signed(1)
        ]
        if len(left) == 1:
            return best
        sides: dict[frozenset[int], list[Value]] = defaultdict(list)
        for value in left:
            sides[frozenset(atom[1] for atom in value.written() if isinstance(atom, tuple))].append(value)
        return self._tournament([self._tournament(listed) for listed in sides.values()])

    def _tournament(self, values: list[Value]) -> Value:
        if len(values) == 1:
            return values[0]
        half = len(values) // 2
        return self._larger(self._tournament(values[:half]), self._tournament(values[half:]))

    def _larger(self, a: Value, b: Value) -> Value:
        """max(a, b) = b + max(a - b, 0)."""
        if b is ZERO and a.is_signed(-1):
            return b
        difference = large.added(a.written(), b.written(), MINUS)
        low, high = large.bounds(difference)
        if sign(low) >= 0 or sign(high) <= 0:
            return a if sign(low) >= 0 else b
        return large.from_form(large.added(b.written(), self._rectified(difference, high), ONE))

    def _rectified(self, form: Form, high: Polynomial) -> Form:
        """max(form, 0), for a form that may have either sign."""
        constant = form.get(None, {})
        atoms = {atom: p for atom, p in form.items() if atom is not None}
        if all(isinstance(atom, tuple) for atom in atoms) and len({atom[:2] for atom in atoms}) == 1:
            start = constant if sign(constant) > 0 else {}
            values = {atom: large.add_product(dict(constant), p, ONE) for atom, p in atoms.items()}
            return {None: start} | {
                atom: minus(p if sign(p) > 0 else {}, start) for atom, p in values.items()
            }
        if len(form) == 2 and all(isinstance(atom, frozenset) for atom in form):
            (first, p), (second, q) = sorted(form.items(), key=lambda item: -sign(item[1]))
            spend(len(first) + len(second))
            if q == minus({}, p):
                return large.added({first | second: dict(p)}, {second: q}, ONE)
        if sign(constant) > 0 and all(_outweighs(atom, p, constant) for atom, p in atoms.items()):
            kinks = (kink for atom in atoms for kink in (atom if isinstance(atom, frozenset) else [atom]))
            return {None: constant, frozenset(kinks): minus({}, constant)}
        kink = self._kink(form, high)
        return {frozenset([kink]): high} if kink.values == 2 and not kink.offset else {kink: ONE}

    def _tanh(self, value: Value) -> Value:
        """On large arguments it is their sign, but for an error below every power of B."""
        if degree(value.base) <= max(value.size, 0):
            value = large.from_form(value.written())
        if degree(value.base) > max(value.size, 0):
            return Value({0: sign(value.base)})
        if not (form := value.written()):
            return ZERO
        kink = self._kink(form, large.bounds(form)[1])
        steps = kink.offset < 0 and degree(form[None]) > 0
        return large.from_form({None: {0: -1}, frozenset([kink]) if steps else Kink(ONE): {0: 2}})

    def _kink(self, form: Form, high: Polynomial) -> Kink:
        """Equal forms get one kink, which knows what it compares if that is two numbers."""
        name = frozenset((atom, frozenset(p.items())) for atom, p in form.items())
        if name not in self.kinks:
            self.kinks[name] = self._comparison(form, high) or Kink(high)
        return self.kinks[name]

    def _comparison(self, form: Form, high: Polynomial) -> Kink | None:
        """The form as U(row) - U(column) + a small offset, where U takes each value once."""
        if not all(atom is None or isinstance(atom, tuple) for atom in form):
            return None
        digits, powers = frozenset(atom[0] for atom in form if atom), list[int]()
        for digit in digits:
            spend(30 * self.settings[digit])
            values = [form.get((digit, 0, setting), {}) for setting in range(self.settings[digit])]
            if any(form.get((digit, 1, setting), {}) != minus({}, p) for setting, p in enumerate(values)):
                return None
            values.sort(key=cmp_to_key(large.compare))
            steps = [minus(q, p) for p, q in pairwise(values)]
            if not all(steps):
                return None
            powers += set(map(max, steps))
        offset = form.get(None, {})
        if not powers or len(set(powers)) < len(powers) or degree(offset) >= min(powers):
            return None
        spend(len(digits) ** 2 // 2**10)
        return Kink(high, digits, prod(self.settings[digit] for digit in digits), min(powers), sign(offset))


@lru_cache(16)
def _kind(activation: Formula) -> str | None:
    """Which of the activations that the rule can run this is. All of them keep zero."""
    if activation.has("tends_to_step", "keeps_zero"):
        return "tanh"
    if not activation.has("fixes_positives"):
        return None
    return (
        "identity" if activation.has("identity") else "relu" if activation.has("kills_negatives") else "other"
    )


def _outweighs(atom: Any, p: Polynomial, constant: Polynomial) -> bool:
    """Whether p times the atom is 0 if no comparison fails, and else below minus the constant."""
    if isinstance(atom, Kink):
        return atom.values > 0 and not atom.offset and sign(p) < 0 and degree(p) + atom.gap > degree(constant)
    return isinstance(atom, frozenset) and sign(large.add_product(dict(p), constant, ONE)) <= 0
