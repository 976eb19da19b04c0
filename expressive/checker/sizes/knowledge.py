"""The meaning of each name in a claim, and all that is known of those names. See proofs/all_sizes.md.

The arithmetic takes every symbol for a whole number of at least 1. So a name that may be 0, such as
`dimension`, means its symbol minus 1. A name that has no meaning stands for infinity, and no comparison with
that is ever used.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import permutations
from typing import Literal

from ..errors import Rejected, require
from .family import LayeredFamily, NetworkFamily, TreeFamily
from .induction import TreeBound
from .members import Members, n
from .terms import ONE, L, M, N, Term, apply, changed_keys, name_with
from .theorems import facts_of
from .theorems.comparisons import Named, comparisons
from .theorems.fact import BEST, RANK, SHALLOW, CitedFact, Subject
from .theorems.hypotheses import has_box, has_positive_score, is_graph_network, is_pointwise_tree
from .theorems.rival import WeightRegion, facts_of_the_rank, facts_of_the_rival, has_universal_rival
from .theorems.verdicts import facts_of_efficiency
from .variants import Variant
from .widths import LEAST, MOST, WidthNames, is_width

# How many weights a statement is about, from the most to the fewest.
Extent = Literal["all", "almost-all", "positive-measure", "some"]

DEPEND_ON_WEIGHTS = frozenset({"rank", "shallow_channels"})

_CONSTANTS = {"false": 0, "true": 1, "none": 0, "incomplete": 1, "complete": 2}
_ALIKE_IN_ALL_VARIANTS = frozenset({"N", "n", "infinite", *_CONSTANTS, *DEPEND_ON_WEIGHTS})


class Knowledge:
    """What is known of these `names`, in these members, for the weights of one region.

    `meanings` puts each name into symbols. `facts` are written in the names, and are listed under their text.
    `ranges` are written in the symbols. A fact may bring in a further name, which then gets its own facts.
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
        self.ranges = [*family.templates.holds(M), *self.widths.ranges]
        self.facts: dict[str, CitedFact] = {}
        self.named: list[Named] = []
        self._own = Variant.of(family, {})
        self._variants = [self._own]

        require(isinstance(family, LayeredFamily) or family.sample.is_tree, "the network holds no tree")
        self._learn_depth()
        if not family.depth:
            self._add([CitedFact(MOST <= LEAST, "all_sizes", "One layer has one width.", (L <= 1,))])
        if family.rows == "all":
            rows, patches = Term("I"), members.patches
            self.ranges += [rows <= patches, (rows < patches).unless(patches.equals(1))]
        self._learn_weights()
        for name in sorted(names - self.meanings.keys()):
            self.meanings[name] = self.meaning(self._in_own_names(Term(name), self._own))
        for first, second in permutations(self.named, 2):
            self.facts |= {str(fact.whole): fact for fact in comparisons(first, second)}

    @property
    def extent(self) -> Extent:
        """How large the region is. An analytic minor is zero everywhere, or almost nowhere."""
        match self.region:
            case "all":
                return "all"
            case "best" if self.family.is_analytic:
                return "almost-all"
            case "best" | "box":
                return "positive-measure"
        return "some"

    @property
    def requirements(self) -> list[Term]:
        """Where these are true, each name is about a network that exists. Only there do the facts hold."""
        return list(dict.fromkeys(each for variant in self._variants for each in variant.requirements()))

    def meaning(self, formula: Term) -> Term:
        """The formula in symbols."""
        return formula.substitute(dict.fromkeys(formula.names, Term("infinite")) | self.meanings)

    def _learn_depth(self) -> None:
        family = self.family
        if family.depth:
            self.meanings["L"] = Term(family.depth)
        elif family.grows == "layers":
            self.meanings["L"] = self.members.size
        elif isinstance(family, LayeredFamily):
            self.meanings["L"] = L
            self.ranges += family.layers.holds(L)
        elif family.network.geometry == "recurrent":
            self.meanings["L"] = self.members.size - 1
        else:
            self.meanings["L"], window = L, Term(family.window)
            reason = "The layers are as few as leave one position."
            self._add(
                [
                    CitedFact(window ** (L - 1) < N, "all_sizes", reason),
                    CitedFact(N <= window**L, "all_sizes", reason),
                    CitedFact(L >= 2, "all_sizes", reason, (window < N,)),
                    CitedFact(L <= 1, "all_sizes", reason, (N <= window,)),
                ]
            )

    def _learn_weights(self) -> None:
        family, region = self.family, self.region
        has_plain_score = family.output_activation is None
        require(region in ("all", "best") or has_plain_score, "the score has an activation")
        require(region != "box" or has_box(family), "no box is known")
        if "rank" in self.names:
            best = self.meaning(self._in_own_names(BEST, self._own))
            self.meanings["rank"] = best if region == "best" else _perhaps_zero(RANK)
            self._add(facts_of_the_rank(family, region))
        if "shallow_channels" not in self.names or not has_plain_score:
            return
        if region in ("box", "zero") and (has_box(family) or has_universal_rival(family)):
            self.meanings["shallow_channels"] = ONE
        elif has_universal_rival(family):
            self.meanings["shallow_channels"] = SHALLOW
            self._add(facts_of_the_rival(family, region, names_rank="rank" in self.names))

    # A theorem speaks of one variant, in plain names. Those are put into the names of the family itself.

    def _add(self, facts: Iterable[CitedFact], variant: Variant | None = None) -> None:
        for fact in facts:
            formula, *given = (
                self._in_own_names(each, variant or self._own) for each in (fact.formula, *fact.given)
            )
            fact = replace(fact, formula=formula, given=tuple(given))
            self.facts.setdefault(str(fact.whole), fact)

    def _in_own_names(self, formula: Term, variant: Variant) -> Term:
        """Where the rules do not reach, a name only goes without a meaning."""
        own_names = dict.fromkeys(formula.names - _ALIKE_IN_ALL_VARIANTS, Term("infinite"))
        for name in sorted(own_names):
            with suppress(Rejected):
                plain, changes = changed_keys(name)
                own_names[name] = self._own_name(plain, variant.changed(changes))
        return formula.substitute(own_names)

    def _own_name(self, plain: str, variant: Variant) -> Term:
        if variant not in self._variants:
            self._variants.append(variant)
        if plain in ("M", "L") or is_width(plain):
            is_its_one_width = plain == "r" and variant.family.one_width
            require(plain in self.meanings or is_its_one_width, "the family has no such layer")
            require(variant.has_layer(plain), "the variant may have no such layer")
            return variant.size(Term(plain))
        if plain == "N":
            return N
        if plain in ("I", "J"):
            return self._side(plain, variant)
        name = name_with(Term(plain), **variant.keys, **variant.sizes)
        if str(name) not in self.meanings:
            self._learn(Named(name, Term(plain), variant))
        return name

    def _side(self, plain: str, variant: Variant) -> Term:
        """The number of row patches, or of column patches."""
        rows = {key: value for key, value in variant.keys.items() if key == "rows"}
        name = name_with(Term(plain), **rows)
        row_patches = self.members.with_rows(variant.family.rows).row_patches
        self.meanings[str(name)] = row_patches if plain == "I" else self.members.patches - row_patches
        return name

    def _learn(self, named: Named) -> None:
        """Give a quantity of a variant its meaning, and then its facts."""
        name, family = str(named.name), named.variant.family
        require(isinstance(family, LayeredFamily) or family.sample.is_tree, "the network holds no tree")
        if str(named.quantity) == "efficiency":
            require(family.output_activation is None, "the score has an activation")
            facts, is_decided = facts_of_efficiency(family)
            decided = self.meaning(self._in_own_names(is_decided, named.variant))
            self.meanings[name] = apply("only_if_positive", decided, named.name - 1)
            self._add(facts, named.variant)
            return
        self.meanings[name] = self._value(named)
        self.named.append(named)
        subject = Subject(family, WidthNames(family, self.widths.named), self.bounds)
        self._add(_as_far_as_known(facts_of(named.quantity, subject)), named.variant)

    def _value(self, named: Named) -> Term:
        """The name as a number, or in a symbol of its own."""
        family, symbol = named.variant.family, named.name
        match named.quantity.head:
            case "kernel" if isinstance(family, TreeFamily) and family.is_regular:
                return Term(family.kernel)
            case "window" if isinstance(family, TreeFamily) and family.is_regular:
                has_one_patch = family.layout == "recurrent" and self.members.fewest_patches == 1
                return ONE if has_one_patch else Term(family.window)
            case "best_rank":
                is_positive = has_positive_score(family) and family.output_activation is None
                return symbol if is_positive else _perhaps_zero(symbol)
            case "mincut" if isinstance(family, TreeFamily) and is_pointwise_tree(family):
                require(not family.has_one_cell, "a shared cell has no cut")
                require(family.output_activation is None, "the score has an activation")
                return symbol
            case "parameters":
                return symbol
            case "dimension" if family.is_polynomial:
                return symbol - 1
            case "universal":
                return symbol - 1
            case "walk_index" if isinstance(family, LayeredFamily) and is_graph_network(family):
                return symbol - 1 if family.walk_index is None else Term(family.walk_index)
        raise Rejected("the name has no meaning here")


def _perhaps_zero(name: Term) -> Term:
    """A symbol that is either 0 or itself. A second symbol says which."""
    return apply("if_positive", Term(f"sign of {name}") - 1, name)


def _as_far_as_known(facts: Iterator[CitedFact]) -> Iterator[CitedFact]:
    """The facts up to the first theorem that cannot read the family."""
    with suppress(Rejected):
        yield from facts
