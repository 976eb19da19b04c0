"""The cuts and routings of a tree: their rules, the kinds of subtree, and the induction on their height."""

from collections.abc import Iterator, Mapping, Sequence

from expressive.checker.sizes.bounds import COLUMN, ROW, Costs, Route, least_term
from expressive.checker.sizes.family import NetworkFamily
from expressive.checker.sizes.induction import AnyInduction, DiagonalInduction
from expressive.checker.sizes.members import Members, n
from expressive.checker.sizes.polynomials import UNIT
from expressive.checker.sizes.recurrence import ROOT, Kind, Level, recurrence
from expressive.checker.sizes.terms import ONE, Term
from expressive.checker.sizes.widths import WidthNames
from expressive.views.theorem.prose import Math, Phrase, Text, joined, listed, say

_CUTS = (
    "A cut is a set of nodes of the pooling tree that meets every path from a row patch to a column patch. "
    "Its cost is the product of their widths, with $M$ for a patch. A subtree has the costs $a$ and $b$ if "
    "a cut of cost $a$ leaves only rows joined to its parent, and one of cost $b$ only columns. A row patch "
    "has 1 and $M$, and a column patch $M$ and 1. For either side, a node may multiply its children's costs "
    "for that side. Or it is cut itself, for its width times either cost of each child."
)
_ROUTINGS = (
    "A routing uses channels as tests. A patch offers its $M$ values to its parent. A node may match $q$ "
    "values, which is to test that the row patches and the column patches below it agree on one of them. "
    "The score tests all these agreements at once. So the matricization has a square submatrix on which "
    "the test succeeds exactly on the diagonal, and which suitable weights make non-singular. Its side is "
    "the product of all the $q$, and we call that product within a subtree the rank of the subtree."
)
_UNSHARED = (
    "Let the children of a node of width $s$ offer $a$ values from the rows and $b$ from the columns, where "
    r"their offers multiply. If both sides offer, the node matches $\min(s, a, b)$ values and offers "
    "nothing. Otherwise it passes on up to $s$ values."
)
_SHARED = (
    "With shared weights, let channel $k$ of a node test that all patches below it show template $k$. The "
    "node then offers as many values as $M$ and the widths up to it allow. In one chosen layer, each node "
    "with patches on both sides matches these values, and offers nothing."
)
RULES = {"cut": [_CUTS], "routing": [_ROUTINGS, _UNSHARED], "diagonal": [_ROUTINGS, _SHARED]}
_LETTERS = "ABFGHSTVXY"  # The others name quantities.
_LAYERS = {
    "inner": "a hidden layer",
    "last": "the last layer",
    None: "the layers above, which only pass values on",
}


class _Subtrees:
    """Names for the kinds of subtree. Those that a step hands on keep their letters, and get an index."""

    def __init__(self, handed_on: Sequence[Kind]) -> None:
        self.count = 0
        self.letters = {kind: self._new_letter() for kind in handed_on}
        self.names: dict[Kind, Phrase] = {"row": "row patch", "column": "column patch"}

    def _new_letter(self) -> str:
        rounds, place = divmod(self.count, len(_LETTERS))
        self.count += 1
        return _LETTERS[place] + (f"^{{{rounds}}}" if rounds else "")

    def at(self, index: str) -> dict[Kind, Phrase]:
        return {kind: Math(f"{letter}_{index}") for kind, letter in self.letters.items()}

    def built(self, levels: Sequence[Level], index: str = "") -> Iterator[Text]:
        """A sentence for each level. The subtrees that the last one leaves get this index."""
        last_made = {kind: place for place, level in enumerate(levels) for kind in level.kinds}
        for place, level in enumerate(levels):
            made: dict[Kind, Phrase] = {}
            for kind in level.kinds:
                if index and kind in self.letters and last_made[kind] == place:
                    made[kind] = self.at(index)[kind]
                else:
                    made[kind] = "the root" if kind == ROOT else Math(self._new_letter())
            layer = say("layer {}", level.layer) if isinstance(level.layer, int) else _LAYERS[level.layer]
            pools = [say("{} pools {}", name, self._children(level, kind)) for kind, name in made.items()]
            if pools:
                yield say("In {}, {}.", layer, joined(pools, "; "))
            self.names |= made

    def _children(self, level: Level, kind: Kind) -> Text:
        phrases = []
        for child, count in level.kinds[kind].items():
            name = self.names[child]
            if count == UNIT:
                phrases.append(say("a {}" if isinstance(name, str) else "{}", name))
            elif count.terms:
                phrases.append(
                    say("{} {}es" if isinstance(name, str) else "{} copies of {}", count.term, name)
                )
        return listed(phrases)


def told(induction: AnyInduction, members: Members[NetworkFamily], widths: WidthNames) -> tuple[Text, Text]:
    """How the tree is built, and how the rules give the bound on it."""
    trees = induction.trees(members)
    tree = recurrence(trees)
    subtrees = _Subtrees(tree.kinds)
    shape = (
        [say("Root the tree at the edge between its halves, which changes no cut.")] if tree.rerooted else []
    )
    shape += [say("The tree is built from these kinds of subtree."), *subtrees.built(tree.base, "1")]
    if tree.step:
        subtrees.names |= subtrees.at("n")
        shape += [say("Each further step goes from $n$ to $n + 1$."), *subtrees.built(tree.step, "{n+1}")]
        subtrees.names |= subtrees.at("n")
    shape += subtrees.built(tree.top)
    steps = []
    if isinstance(induction, DiagonalInduction):
        layer = "the last layer" if induction.layer == "last" else say("layer {}", induction.layer)
        steps.append(say("Match the values in {}.", layer))
    if not tree.step:
        return joined(shape), joined([*steps, say("The rules, from the patches up, give the bound.")])

    def said(values: Mapping[Kind, Costs | Route], index: str) -> Text:
        alike: dict[Text, list[Phrase]] = {}
        for kind, name in subtrees.at(index).items():
            alike.setdefault(_value(values[kind]), []).append(name)
        subjects = (say("each of {}", listed(names)) if names[1:] else names[0] for names in alike.values())
        return joined((say("{} {}", *pair) for pair in zip(subjects, alike)), "; ")

    claimed, (first, later) = induction.claimed(tree, widths, n), induction.values(trees, widths)
    steps.append(say("By induction on $n$, {}.", said(claimed, "n")))
    if said(claimed, "n") == said(first, "n") == said(later, "n"):
        steps.append(say("Indeed, the rules give this for $n = 1$, and each step keeps it."))
    else:
        steps.append(say("Indeed, by the rules {}.", said(first, "1")))
        steps.append(say("And if it is so for $n$, then {}.", said(later, "{n+1}")))
    return joined(shape), joined([*steps, "The rules for the root then give the bound."])


def _value(value: Costs | Route) -> Text:
    if isinstance(value, Costs):
        if value.row == value.column:
            return say("has both costs at most {}", tidied(value.row.term))
        return say("has the costs {} and {}, or less", tidied(value.row.term), tidied(value.column.term))
    rank = say("has rank at least {}", tidied(value.rank))
    if not value.side:
        return rank
    side = {ROW: "the rows", COLUMN: "the columns"}.get(value.side, "both sides")
    offer = say("offers at least {} values from {}", tidied(least_term(value.lift)), side)
    return offer if value.rank == ONE else say("{} and {}", rank, offer)


def tidied(term: Term) -> Term:
    """With 2**(n - 1) for the normal form's 2**n/2, and r + 1 for r + 2 - 1."""
    match term.head, tuple(map(tidied, term.arguments)):
        case "Div", (Term("Pow", (base, exponent)), divisor) if base == divisor:
            return base ** (exponent - 1)
        case "Mult", (factor, Term("Pow", (base, exponent))) if base == factor:
            return base ** (exponent + 1)
        case "Sub", (Term("Add", (rest, Term(int(more)))), Term(int(less))) if more >= less:
            return rest + (more - less)
        case "Add", (rest, Term(0)):
            return rest
        case head, parts:
            return Term(head, parts)
