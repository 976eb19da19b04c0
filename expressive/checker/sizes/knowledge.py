"""The meaning of each name in a claim, and all that is known of those names. See proofs/all_sizes.md.

The arithmetic takes every symbol for a whole number of at least 1. So a name that may be 0, such as
`dimension`, means its symbol minus 1. A name that has no meaning stands for infinity, and no comparison with
that is ever used.

The steps of a stored proof count the assumptions by their places, so their order and their form must stay.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations
from typing import Literal

from ..errors import Rejected, require
from .family import LayeredFamily, NetworkFamily, TreeFamily
from .induction import TreeBound
from .layered import agreement, layered_facts
from .members import Members, n
from .terms import ONE, L, M, N, Term, apply, changed_keys
from .theorems import (
    CitedFact,
    contains,
    facts_of_efficiency,
    facts_of_the_root,
    facts_of_universality,
    has_box,
    has_gates,
    is_circuit,
    lower_method,
    rank_of_one_channel,
    splits_at_the_root,
)
from .widths import LEAST, MOST, WidthNames

# How many weights a statement is about, from the most to the fewest.
Extent = Literal["all", "almost-all", "positive-measure", "some"]

# All weights, those of the largest rank, a box that one shallow channel matches, or weights that are all 0.
WeightRegion = Literal["all", "best", "box", "zero"]

RANK, BEST, SHALLOW = Term("rank"), Term("best_rank"), Term("shallow_channels")
DEPEND_ON_WEIGHTS = frozenset({"rank", "shallow_channels"})

_CONSTANTS = {"false": 0, "true": 1, "none": 0, "incomplete": 1, "complete": 2}
_GROW_WITH_THE_NETWORK = ("best_rank", "parameters", "dimension", "universal")


class Knowledge:
    """What is known of these `names`, in these members, for the weights of one region.

    `meanings` puts each name into symbols. `facts` are written in the names, and `ranges` in the symbols.
    """

    def __init__(
        self,
        members: Members[NetworkFamily],
        names: frozenset[str],
        region: WeightRegion,
        bounds: Sequence[TreeBound],
    ) -> None:
        self.members, self.names, self.region, self.bounds = members, names, region, bounds
        self.family = family = members.family
        self.widths = WidthNames.of(family, names)
        self.meanings = {name: Term(value) for name, value in _CONSTANTS.items()}
        self.meanings |= {"N": members.patches, "M": M, "n": n, **self.widths.meanings}
        self.ranges = [*family.templates.holds(M), *self.widths.ranges, *self._extremes()]
        self.facts: list[CitedFact] = []
        if family.rows == "all":
            rows, patches = Term("I"), members.patches
            self.meanings["I"] = rows
            self.ranges += [rows <= patches, (rows < patches).unless(patches.equals(1))]

        families: dict[str, NetworkFamily] = {}  # Of each name that has a meaning.
        for name in sorted(names | self._implied_names()):
            # Where the rules do not reach, the name only goes without a meaning, or without some facts.
            with suppress(Rejected):
                changed = family.changed(changed_keys(name)[1])
                self._learn(name, changed)
                if name in self.meanings:
                    families[name] = changed
        for (first, one), (second, other) in permutations(families.items(), 2):
            self.facts += _comparisons(first, one, second, other)
        self._learn_weights()

    @property
    def extent(self) -> Extent:
        """How large the region is."""
        match self.region:
            case "all":
                return "all"
            case "best" if self.family.sample.is_polynomial:
                return "almost-all"
            case "best" | "box":
                return "positive-measure"
        return "some"

    def meaning(self, formula: Term) -> Term:
        """The formula in symbols."""
        return formula.substitute(dict.fromkeys(formula.names, Term("infinite")) | self.meanings)

    @property
    def assumptions(self) -> list[Term]:
        """All that is known, in symbols."""
        return [*(self.meaning(fact.formula) for fact in self.facts), *self.ranges]

    def _extremes(self) -> Iterator[Term]:
        """If every layer has a symbol, rmin and rmax are the least and the largest of those."""
        depth = self.family.depth
        if not depth or depth > len(self.widths.named) + 1 or self.family.one_width:
            return
        widths = [Term(self.widths.at_most(layer)) for layer in range(depth)]
        for extreme, function in ((LEAST, "min"), (MOST, "max")):
            if MOST not in widths and (depth == 1 or extreme.head in self.names):
                yield extreme.equals(apply(function, *widths))

    def _implied_names(self) -> set[str]:
        """Those that the facts about the claim's own names speak of."""
        implied = {"best_rank"} if "rank" in self.names else set()
        names_efficiency = any(name.startswith("efficiency") for name in self.names)
        if names_efficiency or isinstance(self.family, LayeredFamily):
            implied.add("L")
        return implied

    # The names that do not depend on the weights. Each may have changed keys, and so a family of its own.

    def _learn(self, name: str, family: NetworkFamily) -> None:
        plain, members = changed_keys(name)[0], self.members.of(family)
        sample = family.sample
        require(isinstance(family, LayeredFamily) or sample.is_tree, "the network holds no tree")
        if plain == "I":
            self.meanings[name] = members.row_patches
        elif plain == "J":
            self.meanings[name] = members.patches - members.row_patches
        elif plain == "L":
            self._learn_depth(name)
        elif plain == "best_rank":
            self._learn_rank(name, members)
        elif isinstance(family, TreeFamily):
            self._learn_of_trees(name, plain, family)

    def _learn_of_trees(self, name: str, plain: str, family: TreeFamily) -> None:
        symbol = Term(name)
        if plain == "kernel" and family.is_regular:
            self.meanings[name] = Term(family.kernel)
        elif plain == "window" and family.is_regular:
            has_one_patch = family.layout == "recurrent" and self.members.fewest_patches == 1
            self.meanings[name] = ONE if has_one_patch else Term(family.window)
        elif plain == "mincut" and family.is_tree and not family.has_one_cell:
            self.meanings[name] = symbol
            self.facts += self._bracket(symbol, family, "routing", cuts_apply=True)
        elif plain in ("parameters", "dimension"):
            self.meanings[name] = symbol - 1
        elif plain == "universal":
            self.meanings[name] = symbol - 1
            self.facts += facts_of_universality(symbol, family)
        elif plain == "efficiency":
            facts, is_decided = facts_of_efficiency(symbol, family)
            # The names are learnt in alphabetical order, capitals first, so L has its meaning by now.
            self.meanings[name] = apply("only_if_positive", self.meaning(is_decided), symbol - 1)
            self.facts += facts

    def _learn_depth(self, name: str) -> None:
        family, depth = self.family, Term(name)
        if family.depth:
            self.meanings[name] = Term(family.depth)
        elif family.grows == "layers":
            self.meanings[name] = self.members.size
        elif isinstance(family, LayeredFamily):
            self.meanings[name] = L
            self.ranges += family.layers.holds(L)
        elif family.network.geometry == "recurrent":
            self.meanings[name] = self.members.size - 1
        else:
            # The layers are as few as leave one position.
            self.meanings[name], window = depth, Term(family.window)
            formulas = [
                window ** (depth - 1) < N,
                window**depth >= N,
                (depth >= 2).unless(window >= N),
                depth.equals(1).unless(window < N),
            ]
            self.facts += [CitedFact(formula, "all_sizes") for formula in formulas]

    def _learn_rank(self, name: str, members: Members[NetworkFamily]) -> None:
        family, rank, rows = members.family, Term(name), members.row_patches
        self.meanings[name] = rank if has_gates(family) else _perhaps_zero(rank)
        self.facts += self._bracket(rank, family, lower_method(family), cuts_apply=is_circuit(family))
        if isinstance(family, LayeredFamily):
            self.facts += layered_facts(rank, members.of(family))
        elif isinstance(family, TreeFamily):
            if family.has_one_cell:
                self.facts += agreement(rank, members)
            self.facts += facts_of_the_root(rank, members.of(family))
        self.facts += [CitedFact(rank <= M**side, "rank") for side in (rows, members.patches - rows)]

    def _usable_bounds(self, family: NetworkFamily, lower: str | None, cuts_apply: bool) -> list[TreeBound]:
        """The cuts of this tree, and its bounds by the method `lower`, for any rows."""

        def is_usable(bound: TreeBound) -> bool:
            if bound.method == "cut":
                return cuts_apply
            return bound.method == lower and (cuts_apply or not bound.rerooted)

        return [
            bound for bound in self.bounds if bound.geometry == family.key("geometry") and is_usable(bound)
        ]

    def _bracket(
        self, name: Term, family: NetworkFamily, lower: str | None, cuts_apply: bool
    ) -> Iterator[CitedFact]:
        for bound in self._usable_bounds(family, lower, cuts_apply):
            if bound.rows != family.rows:
                continue
            if bound.method == "cut":
                yield CitedFact(name <= bound.value, "cut")
            else:
                yield CitedFact(name >= bound.value, "routing")

    # The two names that depend on the weights.

    def _learn_weights(self) -> None:
        family = self.family
        require(self.region != "box" or has_box(family), "no box is known")
        if "rank" in self.names and "best_rank" in self.meanings:
            self._learn_rank_in_region()
        one_channel_suffices = self.region in ("box", "zero")
        if one_channel_suffices and has_box(family):
            self.meanings["shallow_channels"] = ONE
        # With gates the rival is universal, so the number of its channels is finite.
        has_universal_rival = has_gates(family) and not family.key("bias")
        if "shallow_channels" in self.names and isinstance(family, TreeFamily) and has_universal_rival:
            self.meanings["shallow_channels"] = ONE if one_channel_suffices else SHALLOW
            self.facts += self._facts_of_the_rival(self.members.of(family))

    def _learn_rank_in_region(self) -> None:
        if self.region == "best":
            self.meanings["rank"] = self.meanings["best_rank"]
        elif self.region == "zero":
            self.meanings["rank"] = Term(0)
        else:
            self.meanings["rank"] = _perhaps_zero(RANK)
            self.facts.append(CitedFact(RANK <= BEST, "rank"))

    def _facts_of_the_rival(self, members: Members[TreeFamily]) -> Iterator[CitedFact]:
        family = members.family
        spare_channels = 0 if is_circuit(family) else 1
        yield CitedFact(M ** (N - 1) + spare_channels >= SHALLOW, "lookup")
        if "rank" in self.meanings:
            yield CitedFact(RANK / rank_of_one_channel(members) <= SHALLOW, "rival")
        if self.region != "best":
            return
        for bound in self._usable_bounds(family, lower_method(family), is_circuit(family)):
            # Without polynomials, the best weights for two partitions may differ.
            same_weights = (
                "rank" not in self.names or bound.rows == family.rows or family.sample.is_polynomial
            )
            if bound.method != "cut" and same_weights:
                each = rank_of_one_channel(members.with_rows(bound.rows))
                yield CitedFact(bound.value / each <= SHALLOW, "rival")


def _perhaps_zero(name: Term) -> Term:
    """A symbol that is either 0 or itself. A second symbol says which."""
    return apply("if_positive", Term(f"sign of {name}") - 1, name)


def _comparisons(first: str, one: NetworkFamily, second: str, other: NetworkFamily) -> Iterator[CitedFact]:
    """The facts that compare two names, each of its own family."""
    of_first, of_second = changed_keys(first)[0], changed_keys(second)[0]
    if of_first in ("best_rank", "mincut") and one.rows != other.rows:
        return
    if of_first == of_second and of_first in _GROW_WITH_THE_NETWORK and contains(other, one):
        yield CitedFact(Term(first) <= Term(second), "embed")
    is_same_tree = one.key("geometry") == other.key("geometry")
    if (of_first, of_second) == ("best_rank", "mincut") and is_same_tree and is_circuit(one):
        yield CitedFact(Term(first) <= Term(second), "cut")
        if splits_at_the_root(one) and not one.network.shared:
            yield CitedFact(Term(first) >= Term(second), "all_sizes")
