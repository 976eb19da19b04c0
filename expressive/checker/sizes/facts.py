"""What the theorems say of every member of a family, in the names of the claim language.

Each fact is a theorem of proofs/ whose hypotheses do not depend on the sizes. See proofs/all_sizes.md.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations
from typing import NamedTuple

from ..errors import Rejected
from ..legacy.core.reader import require
from .family import HALVES, Fact, Family, Sizes
from .induction import LEAST, MOST, Widths
from .stacks import Stack, agreement, stack_facts
from .terms import ONE, M, N, Term, apply, changed_keys, minimum

EXTENTS = ("all", "almost-all", "positive-measure", "some")
_CONSTANTS = {"false": 0, "true": 1, "none": 0, "incomplete": 1, "complete": 2}
_GROW_WITH_THE_NETWORK = ("best_rank", "parameters", "dimension", "universal")
RANK, BEST, SHALLOW = Term("rank"), Term("best_rank"), Term("shallow_channels")


class Bound(NamedTuple):
    """A cut, a routing or a diagonal of the tree with this geometry and these rows."""

    geometry: str
    rows: object
    method: str
    rerooted: bool
    value: Term


def gates(family: Family) -> str | None:
    """The pooling's class, if windows can act as gates (proofs/routing.md)."""
    if isinstance(family, Stack) or family.has_one_cell:
        return None
    layer = family.tree.layers[0]
    fits = family.tree.is_tree and layer.activation.has("fixes_positives")
    return next((law for law in ("product", "maximum", "minimum") if fits and layer.pooling.has(law)), None)


def is_plain(family: Family) -> bool:
    return family.is_tree and not family.key("bias")


def is_circuit(family: Family) -> bool:
    """A shared cell is an unshared circuit with some weights tied, and so has its upper bounds."""
    if not is_plain(family):
        return False
    layer = family.tree.layers[0]
    return layer.activation.has("identity") and layer.pooling.has("product")


def has_box(family: Family) -> bool:
    """Whether one shallow channel matches a box of weights: under max pooling, or ReLU with a sum."""
    if not is_plain(family) or family.has_one_cell:
        return False
    layer = family.tree.layers[0]
    is_relu = layer.activation.has("fixes_positives", "kills_negatives")
    return gates(family) == "maximum" or (is_relu and layer.pooling.has("additive"))


def contains(larger: Family, smaller: Family) -> bool:
    """Whether tying some weights, and setting others to 0, turns one into the other."""
    same = all(larger.key(key) == smaller.key(key) for key in ("geometry", "pooling", "activation"))
    more = all(larger.key(key) >= smaller.key(key) for key in ("kernel", "bias"))
    return same and more and larger.key("shared") <= smaller.key("shared")


class Knowledge:
    """The meaning of each name of a claim in some members, and the facts about them.

    `region` names the weights: "all", "best" (those of the largest rank), "box" (those that one shallow
    channel matches) or "zero". A name that gets no meaning stands for infinity, of which nothing is proved.
    """

    def __init__(self, sizes: Sizes, names: frozenset[str], region: str, bounds: Sequence[Bound]) -> None:
        self.sizes, self.family, self.region, self.bounds = sizes, sizes.family, region, bounds
        self.names, self.widths = names, Widths.of(sizes, names)
        self.meanings = {name: Term(value) for name, value in _CONSTANTS.items()} | self.widths.definitions
        self.meanings |= {"N": sizes.patches, "M": M, "n": Term("n")}
        self.ranges = [*self.family.templates.holds(M), *self.widths.facts, *self._extremes()]
        self.facts: list[Fact] = []
        self.families: dict[str, Family] = {}
        if self.family.rows == "all":
            self.meanings["I"] = rows = Term("I")
            self.ranges += [rows <= sizes.patches, (rows < sizes.patches).unless(sizes.patches.equals(1))]
        implied = {"best_rank"} if "rank" in names else set()
        if self.family.layers or any(name.startswith("efficiency") for name in names):
            implied.add("L")
        for name in sorted(names | implied):
            with suppress(Rejected):
                self._learn(name)
        self.facts += self._containments()
        self._learn_weights()

    @property
    def extent(self) -> str:
        """How large the region is."""
        best = "almost-all" if self.family.sample.is_polynomial else "positive-measure"
        return {"all": "all", "best": best, "box": "positive-measure", "zero": "some"}[self.region]

    def meaning(self, formula: Term) -> Term:
        return formula.substitute(dict.fromkeys(formula.names, Term("infinite")) | self.meanings)

    @property
    def assumptions(self) -> list[Term]:
        return [*(self.meaning(fact.formula) for fact in self.facts), *self.ranges]

    def _extremes(self) -> Iterator[Term]:
        depth = self.family.depth
        if depth and depth <= len(self.widths.named) + 1 and not self.family.one_width:
            each = [Term(self.widths.name(layer, MOST)) for layer in range(depth)]
            for extreme, function in ((LEAST, "min"), (MOST, "max")):
                if MOST not in each and (depth == 1 or extreme.head in self.names):
                    yield extreme.equals(apply(function, *each))

    def _learn(self, name: str) -> None:
        plain, changes = changed_keys(name)
        family, value = self.family.changed(changes), Term(name)
        sizes = self.sizes._replace(family=family)
        holds_tree = not isinstance(family, Stack)
        require(family.tree.is_tree if holds_tree else family.sample, "the network holds no tree")
        require(holds_tree or plain in ("I", "J", "L", "best_rank"), "this name has no rule for all sizes")
        if plain in ("I", "J") and family.rows is not None:
            self.meanings[name] = sizes.row_patches if plain == "I" else sizes.patches - sizes.row_patches
        elif plain in ("kernel", "window") and type(family.key(plain)) is int and family.is_regular:
            is_lone = plain == "window" and family.shape_name == "chain" and sizes.fewest_patches == 1
            self.meanings[name] = ONE if is_lone else Term(family.key(plain))
        elif plain == "L":
            self._learn_depth(name)
        elif plain == "mincut" and family.is_tree:
            self.meanings[name] = value
            self.facts += self._bracket(value, family, "routing", cuts=True)
        elif plain == "best_rank":
            self._learn_rank(value, sizes)
        elif plain in ("parameters", "dimension", "universal", "efficiency"):
            self.meanings[name] = value - 1
            self.facts += {"universal": _universality, "efficiency": _efficiency}.get(plain, _nothing)(
                value, family
            )
        if name in self.meanings:
            self.families[name] = family

    def _learn_depth(self, name: str) -> None:
        family, depth = self.family, Term(name)
        if family.depth or family.grows == "layers":
            self.meanings[name] = Term(family.depth) if family.depth else self.sizes.size
        elif family.layers:
            self.meanings[name] = Term("L")
            self.ranges += family.layers.holds(Term("L"))
        elif family.shape_name == "chain":
            self.meanings[name] = self.sizes.size - 1
        else:
            self.meanings[name], window = depth, Term(family.key("window"))
            between = [window ** (depth - 1) < N, window**depth >= N]
            between += [(depth >= 2).unless(window >= N), depth.equals(1).unless(window < N)]
            self.facts += [Fact(each, "all_sizes") for each in between]

    def _learn_rank(self, rank: Term, sizes: Sizes) -> None:
        family, rows = sizes.family, sizes.row_patches
        self.meanings[str(rank)] = rank if gates(family) else _perhaps_zero(rank)
        method = gates(family) and ("diagonal" if family.key("shared") else "routing")
        self.facts += self._bracket(rank, family, method, is_circuit(family))
        self.facts += stack_facts(rank, sizes) if isinstance(family, Stack) else ()
        self.facts += filter(None, [agreement(rank, sizes)] if family.has_one_cell else [])
        self.facts += _at_the_root(rank, sizes)
        self.facts += [Fact(rank <= M**side, "rank") for side in (rows, sizes.patches - rows)]

    def _fitting(self, family: Family, method: str | None, cuts: bool) -> Iterator[Bound]:
        """The bounds for this tree. A rerooted one holds where cuts do."""
        for bound in self.bounds:
            usable = cuts if bound.method == "cut" else bound.method == method and cuts >= bound.rerooted
            if usable and bound.geometry == family.key("geometry"):
                yield bound

    def _bracket(self, name: Term, family: Family, method: str | None, cuts: bool) -> list[Fact]:
        return [
            Fact(name <= bound.value, "cut")
            if bound.method == "cut"
            else Fact(name >= bound.value, "routing")
            for bound in self._fitting(family, method, cuts)
            if bound.rows == family.rows
        ]

    def _containments(self) -> Iterator[Fact]:
        for (first, one), (second, other) in permutations(self.families.items(), 2):
            plain = changed_keys(first)[0], changed_keys(second)[0]
            if one.rows == other.rows or plain[0] not in ("best_rank", "mincut"):
                if plain[0] == plain[1] in _GROW_WITH_THE_NETWORK and contains(other, one):
                    yield Fact(Term(first) <= Term(second), "embedding")
                same_tree = one.key("geometry") == other.key("geometry")
                if (
                    plain[1] == "mincut"
                    and same_tree
                    and plain[0] == ("best_rank" if is_circuit(one) else None)
                ):
                    yield Fact(Term(first) <= Term(second), "cut")
                    if splits_at_the_root(one) and not one.key("shared"):
                        yield Fact(Term(first) >= Term(second), "all_sizes")

    def _learn_weights(self) -> None:
        family, law = self.family, gates(self.family)
        require(self.region != "box" or has_box(family), "no box is known")
        if "rank" in self.names and "best_rank" in self.meanings:
            self.meanings["rank"] = {"best": self.meanings["best_rank"], "zero": Term(0)}.get(
                self.region, _perhaps_zero(RANK)
            )
            self.facts += [Fact(RANK <= BEST, "rank")] * (self.region in ("all", "box"))
        if self.region in ("box", "zero") and has_box(family):
            self.meanings["shallow_channels"] = ONE
        # The rival is universal, so the number of its channels is finite.
        if "shallow_channels" not in self.names or law is None or family.key("bias"):
            return
        self.meanings["shallow_channels"] = ONE if self.region in ("box", "zero") else SHALLOW
        self.facts.append(Fact(M ** (N - 1) + int(not is_circuit(family)) >= SHALLOW, "lookup"))
        if "rank" in self.meanings:
            self.facts.append(Fact(RANK / _per_channel(self.sizes) <= SHALLOW, "rival"))
        method = "diagonal" if family.key("shared") else "routing"
        for bound in self._fitting(family, method, is_circuit(family)) if self.region == "best" else ():
            # Without polynomials, the best weights for two partitions may differ.
            together = "rank" not in self.names or bound.rows == family.rows or family.tree.is_polynomial
            if bound.method != "cut" and together:
                each = _per_channel(self.sizes._replace(family=family.changed({"rows": bound.rows})))
                self.facts.append(Fact(bound.value / each <= SHALLOW, "rival"))


def _per_channel(sizes: Sizes) -> Term:
    """The most rank that one shallow channel has, with a pooling that makes gates."""
    rows = sizes.row_patches
    return ONE if gates(sizes.family) == "product" else minimum(rows, N - rows) * (M - 1) + 1


def splits_at_the_root(family: Family) -> bool:
    """Whether each child of the root lies on one side. It reads the top digit, or if dilated the lowest."""
    if family.grows != "layers" or family.key("window") % 2:
        return family.depth == 1
    return (family.key("geometry"), family.rows) in (
        *(("square", half) for half in HALVES),
        ("dilated", "even-odd"),
    )


def _at_the_root(rank: Term, sizes: Sizes) -> Iterator[Fact]:
    """A root whose children lie on one side each is a shallow network of them."""
    family = sizes.family
    if not (is_plain(family) and family.is_regular):
        return
    if family.tree.layers[0].pooling.has("additive") and splits_at_the_root(family):
        yield Fact(rank <= 2, "rival")
    elif family.depth == 1 and gates(family):
        yield Fact(rank <= Term("r0") * _per_channel(sizes), "rival")


def _perhaps_zero(name: Term) -> Term:
    return apply("if_positive", Term(f"sign of {name}") - 1, name)


def _nothing(name: Term, family: Family) -> Iterator[Fact]:
    yield from ()


def _universality(universal: Term, family: Family) -> Iterator[Fact]:
    layer, small = family.tree.layers[0], (N.equals(1), M.equals(1))
    yield Fact(universal <= 1, "grid")
    if gates(family):
        yield Fact(
            universal.equals(1).unless(*[apply("And", N >= 2, M >= 2)] * family.key("shared")), "lookup"
        )
    if family.is_tree and family.is_regular:
        if family.key("shared") and not family.has_one_cell and layer.pooling.has("commutative"):
            yield Fact(universal.equals(0).unless(*small), "collision")
        if layer.pooling.has("additive"):
            yield Fact(universal.equals(0).unless(*small), "interaction")


def _efficiency(efficiency: Term, family: Family) -> Iterator[Fact]:
    if not (is_plain(family) and family.is_regular and (gates(family) or has_box(family))):
        return
    none, one_layer = efficiency.equals(Term("none")), Term("L").equals(1)
    yield Fact(none.unless(Term("L") >= 2), "family")
    if family.shape_name == "star" or not (has_box(family) or is_circuit(family)):
        return
    if family.shape_name == "chain" and not gates(family):
        return
    if family.axes == 2 and set(family.tree.shape) != {family.key("window") ** len(family.tree.layers)}:
        return
    entry = LEAST if family.shape_name == "chain" else Term("r0")
    verdict = Term("complete" if is_circuit(family) else "incomplete")
    yield Fact(efficiency.equals(verdict).unless(one_layer, M.equals(1), entry.equals(1)), "family")
    yield Fact(none.unless(M >= 2), "family")
    if is_circuit(family) and family.shape_name == "tree":
        yield Fact(none.unless(entry >= 2), "family")
