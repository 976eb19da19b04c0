"""Pooling trees as a description writes them. They are kept flat, so that no depth can overflow the stack."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from ..errors import ExpressiveError
from ..exact import Json, read_number, within

_NESTED_LISTS_UP_TO = 100  # Layers. JSON readers cannot follow many more.

Child = tuple[int, int]  # A height, and a place among the nodes of that height. A patch has height 0.


@dataclass(frozen=True)
class PoolingTree:
    """`layers[l]` lists the pooling nodes of height l + 1, left to right, each as its children's numbers.

    Patches are numbered first, then the nodes of each layer in turn.
    """

    patches: int
    layers: tuple[tuple[tuple[int, ...], ...], ...]

    @cached_property
    def text(self) -> str:
        """Such as [[0,1],2]."""
        nodes = [node for layer in self.layers for node in layer]
        pieces: list[str] = []
        pending: list[int | str] = [self.patches + len(nodes) - 1]
        while pending:
            item = pending.pop()
            if isinstance(item, str) or item < self.patches:
                pieces.append(str(item))
                continue
            first, *others = nodes[item - self.patches]
            pending.append("]")
            for child in reversed(others):
                pending += [child, ","]
            pending += [first, "["]
        return "".join(pieces)

    def describe(self) -> Json:
        """Nested lists, or their text if they are too deep."""
        if len(self.layers) > _NESTED_LISTS_UP_TO:
            return self.text
        built: list[Json] = list(range(self.patches))
        for layer in self.layers:
            built += [[built[child] for child in node] for node in layer]
        return built[-1]


def recurrent_tree(patches: int) -> PoolingTree:
    """The tree of a recurrence: [[[0, 1], 2], 3] and so on."""
    if patches == 1:
        return PoolingTree(1, (((0,),),))
    states = [0, *range(patches, 2 * patches - 2)]
    return PoolingTree(patches, tuple(((state, patch),) for patch, state in enumerate(states, 1)))


def read_tree(value: object, patches: int) -> PoolingTree:
    """A tree from nested lists or from their text. Every patch must appear once."""
    levels: list[list[list[Child]]] = []  # The nodes of each height, each as its children.
    unfinished: list[list[Child]] = [[]]  # The children so far, of each bracket that is open.
    seen: set[int] = set()
    for count, token in enumerate(tree_tokens(value)):
        if count > 8 * patches + 200:
            raise ExpressiveError(f"too many brackets for {patches} patches.")
        if token == "[":
            unfinished.append([])
        elif token == "]":
            children = unfinished.pop()
            if not children or not unfinished:
                raise ExpressiveError("a list is empty, or a bracket has no partner.")
            height = 1 + max(child_height for child_height, _ in children)
            if height > len(levels):
                levels.append([])
            unfinished[-1].append((height, len(levels[height - 1])))
            levels[height - 1].append(children)
        else:
            patch = within(read_number(token), -(2**62), 2**62)
            unfinished[-1].append((0, new_patch(patch, patches, seen)))
    if len(unfinished) != 1 or len(unfinished[0]) != 1 or not levels:
        raise ExpressiveError("expected nested lists of patches, such as [[0, 1], 2].")
    if len(seen) < patches:
        raise ExpressiveError(f"patch {min(set(range(patches)) - seen)} is missing. List each patch once.")
    first = [0, *accumulate(map(len, levels), initial=patches)]  # The first number of each height.

    def numbered(children: list[Child]) -> tuple[int, ...]:
        return tuple(first[height] + place for height, place in children)

    return PoolingTree(patches, tuple(tuple(map(numbered, level)) for level in levels))


def new_patch(patch: int, patches: int, seen: set[int]) -> int:
    """Record a patch, which must not have been seen yet."""
    if not 0 <= patch < patches:
        raise ExpressiveError(f"patch {patch} is out of range. The patches are 0 to {patches - 1}.")
    if patch in seen:
        raise ExpressiveError(f"patch {patch} is given twice. List each patch once.")
    seen.add(patch)
    return patch


def tree_tokens(value: object) -> Iterator[object]:
    """The brackets and the entries of nested lists, or of their text, from left to right."""
    if isinstance(value, str):
        yield from (found[0] for found in re.finditer(r"[][]|[^][,\s]+", value))
        return
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, list | tuple):
            pending += ["]", *reversed(item), "["]
        else:
            yield item
