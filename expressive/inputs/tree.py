"""Pooling trees, kept flat so that no depth can overflow the stack."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from expressive.errors import ExpressiveError
from expressive.inputs.values import whole

_NESTED_LISTS_UP_TO = 100


@dataclass(frozen=True)
class Tree:
    """`layers[l]` lists the pooling nodes of height l + 1, left to right, each as its children's numbers.

    Patches are numbered first, then the nodes of each layer in turn.
    """

    patches: int
    layers: tuple[tuple[tuple[int, ...], ...], ...]

    @cached_property
    def text(self) -> str:
        nodes = [node for layer in self.layers for node in layer]
        pieces: list[str] = []
        pending: list[int | str] = [self.patches + len(nodes) - 1]
        while pending:
            item = pending.pop()
            if isinstance(item, str) or item < self.patches:
                pieces.append(str(item))
            else:
                children = [piece for child in nodes[item - self.patches][::-1] for piece in (",", child)]
                pending += ["]", *children[1:], "["]
        return "".join(pieces)

    def describe(self) -> Any:
        """Nested lists, or their text when JSON readers could not follow that depth."""
        if len(self.layers) > _NESTED_LISTS_UP_TO:
            return self.text
        built: list[Any] = list(range(self.patches))
        for layer in self.layers:
            built += [[built[child] for child in node] for node in layer]
        return built[-1]


def chain(patches: int) -> Tree:
    """The tree of a recurrence: [[[0, 1], 2], 3] and so on."""
    if patches == 1:
        return Tree(1, (((0,),),))
    return Tree(
        patches, tuple(((patches + step - 1 if step else 0, step + 1),) for step in range(patches - 1))
    )


def read_tree(value: object, patches: int) -> Tree:
    """A tree from nested lists or from their text. Every patch must appear once."""
    levels: list[list[list[tuple[int, int]]]] = []  # A child is (height, place among that height).
    unfinished: list[list[tuple[int, int]]] = [[]]
    seen: set[int] = set()
    for count, token in enumerate(_tokens(value)):
        if count > 8 * patches + 200:
            raise ExpressiveError(f"too many brackets for {patches} patches.")
        if token == "[":
            unfinished.append([])
        elif token == "]":
            children = unfinished.pop()
            if not children or not unfinished:
                raise ExpressiveError("a list is empty, or a bracket has no partner.")
            height = 1 + max(children)[0]
            levels += [[] for _ in range(height - len(levels))]
            unfinished[-1].append((height, len(levels[height - 1])))
            levels[height - 1].append(children)
        else:
            unfinished[-1].append((0, new_patch(token, patches, seen)))
    if len(unfinished) != 1 or len(unfinished[0]) != 1 or not levels:
        raise ExpressiveError("expected nested lists of patches, such as [[0, 1], 2].")
    if len(seen) < patches:
        raise ExpressiveError(f"patch {min(set(range(patches)) - seen)} is missing. List each patch once.")
    first = np.cumsum([0, patches, *map(len, levels)]).tolist()
    return Tree(
        patches,
        tuple(tuple(tuple(first[h] + place for h, place in node) for node in level) for level in levels),
    )


def new_patch(value: object, patches: int, seen: set[int]) -> int:
    """Read the index of a patch that has not been seen yet, and record it."""
    patch = value if type(value) is int and abs(value) < 2**62 else whole(value, -(2**62), 2**62)
    if not 0 <= patch < patches:
        raise ExpressiveError(f"patch {patch} is out of range. The patches are 0 to {patches - 1}.")
    if patch in seen:
        raise ExpressiveError(f"patch {patch} is given twice. List each patch once.")
    seen.add(patch)
    return patch


def _tokens(value: object) -> Iterator[object]:
    if isinstance(value, str):
        yield from (found[0] for found in re.finditer(r"[][]|[^][,\s]+", value))
        return
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, list | tuple) or (isinstance(item, np.ndarray) and item.ndim):
            pending += ["]", *item[::-1], "["]
        else:
            yield item
