"""The words of the claim language, and what a claim asks."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from expressive.checker.sizes.terms import Term
from expressive.inputs.network import Network

# A network's keys as the user wrote them. A value may still be a range.
GivenKeys = Mapping[str, object]

# How large a set of weights is, from the largest to the smallest.
Extent = Literal["all", "almost-all", "positive-measure", "some"]
EXTENTS: tuple[Extent, ...] = get_args(Extent)

SIZES = ("N", "M", "L", "rlast", "rmin", "rmax", "kernel", "window")
OF_WEIGHTS = frozenset({"rank", "shallow_channels"})  # The names that depend on the weights.
OF_ROWS = frozenset({"rank", "best_rank", "mincut", "walk_index", "I", "J"})  # And on the partition.
NAMES = (*SIZES, "parameters", "dimension", *sorted(OF_ROWS | OF_WEIGHTS), "universal", "efficiency")


class Word(IntEnum):
    """A constant that counts as a number, and is printed by its name."""

    def __str__(self) -> str:
        return self.name


class Efficiency(Word):
    none = 0
    incomplete = 1
    complete = 2


class Truth(Word):
    false = 0
    true = 1


def layer_of(name: str) -> int | None:
    """The layer whose width a name such as r2 is. None for any other name."""
    found = re.fullmatch(r"r_?([0-9]{1,6})", name)
    return int(found[1]) if found else None


class Variant(NamedTuple):
    """A name, and the network that it is asked of: the case's own or a named one, with some keys changed.

    A changed key's value is text, as its flag takes it, or a formula in the sizes of the case.
    """

    name: str
    network: str | None = None
    changes: tuple[tuple[str, str | Term], ...] = ()

    def __str__(self) -> str:
        arguments = [f"{key}={value}" for key, value in self.changes]
        if self.network:
            arguments.insert(0, self.network)
        return f"{self.name}({', '.join(arguments)})" if arguments else self.name


@dataclass(frozen=True)
class Assertion:
    """A statement that is true or false.

    In `term`, something like best_rank(kernel=3) is one name, and `variants` says what it stands for.
    """

    text: str
    term: Term
    variants: Mapping[str, Variant]

    @cached_property
    def names(self) -> frozenset[str]:
        return self.term.names


@dataclass(frozen=True)
class Question:
    """What a claim asks of each of its cases.

    `rival` is a pooling, a network, or None for the case's own pooling. `networks` has the keys of those
    that the formulas call by name.
    """

    formula: Assertion
    quantifier: Extent
    where: Assertion | None
    rival: Network | str | None
    networks: Mapping[str, GivenKeys]

    @property
    def names(self) -> frozenset[str]:
        return self.formula.names | self.where.names if self.where else self.formula.names

    def variant(self, name: str) -> Variant:
        for formula in (self.formula, self.where):
            if formula and name in formula.variants:
                return formula.variants[name]
        return Variant(name)

    def is_settled_by(self, truth: bool, extent: Extent) -> bool:
        """Whether the claim is decided if the formula is true, or false, on a set of weights this large.

        The negation of a claim has the opposite quantifier: "all" fails at "some" weights, and
        "almost-all" on weights of "positive-measure".
        """
        needed = EXTENTS.index(self.quantifier)
        if not truth:
            needed = len(EXTENTS) - 1 - needed
        return EXTENTS.index(extent) <= needed
