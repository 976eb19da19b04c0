"""One vertex of a tree: the channels whose combinations give the functions that its parent asks for.

    stack[f, x, y]  =  sum over c of coefficients[f, c] * pooling(parts[0][c, x], parts[1][c, y])

A *stack* is an array [function, inputs of child 0, inputs of child 1, ...]. Inputs of a child that no
function tells apart are one *class*, and the *core* is the stack with one input of each class. The parts may
be *signed* only if the activation is the identity.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import combinations, combinations_with_replacement
from typing import NamedTuple

import numpy as np
from flint import fmpq

from expressive.checker.graph.views import ChainLayer
from expressive.checker.operators.operator import Familiar
from expressive.checker.wiring.nodes import Indices
from expressive.numerics.rank_one import rank_one_terms, square_roots
from expressive.numerics.rational import (
    Rationals,
    column_basis,
    distinct_columns,
    express,
    multiply,
    rationals,
    unfold,
)
from expressive.search.universality.constructions.blueprint import MAX_CELLS

MAX_SYMMETRIC_CHANNELS = 1200

_POOLED = {"product": np.multiply, "maximum": np.maximum, "minimum": np.minimum, "additive": np.add}


class VertexSplit(NamedTuple):
    """`parts[child][channel]` is a pre-activation. The stack is `coefficients` times the pooled channels."""

    coefficients: Rationals
    parts: list[Rationals]


def split(
    stack: Rationals, layer: ChainLayer, shared: bool, complete: Sequence[bool], templates: int
) -> VertexSplit | None:
    """The narrowest split found. The activation leaves every part as it is, or else is a ReLU.

    A `complete` child gives any function of its patches. With `shared`, all parts are the same.
    """
    law = layer.pooling.law if stack.ndim > 2 else "additive"
    signed = layer.activation.has("identity")
    if law is None:
        return None
    if shared and not _is_symmetric(stack):
        return None
    if law == "additive":
        ramps = [layer.activation.has("kills_negatives") and not (whole or shared) for whole in complete]
        found = [_summed(stack, sign, signed, ramps, templates) for sign in (1, -1)]
    elif shared:
        return _symmetric(stack, law, signed, MAX_SYMMETRIC_CHANNELS)
    else:
        found = list(_gated(stack, law, signed))
    best = min(filter(None, found), key=_width, default=None)
    if best and law == "product" and _width(best) > stack.shape[1] and _is_symmetric(stack):
        alike = _symmetric(stack, law, signed, min(_width(best) - 1, MAX_SYMMETRIC_CHANNELS))
        return min(best, alike or best, key=_width)
    return best


def _is_symmetric(stack: Rationals) -> bool:
    return all(np.array_equal(stack, stack.swapaxes(1, axis)) for axis in range(2, stack.ndim))


def _width(found: VertexSplit) -> int:
    return len(found.parts[0])


def _gated(stack: Rationals, law: Familiar, signed: bool) -> Iterator[VertexSplit | None]:
    """Rank-one terms, if their signs allow it. Then the narrowest of three ways to list the core."""
    if law == "product":
        first, *parts = rank_one_terms(stack)
        signs = [np.where((part < 0).any(axis=1, keepdims=True), fmpq(-1), fmpq(1)) for part in parts]
        if signed:
            yield VertexSplit(first.T, parts)
            return
        if all((part * sign >= 0).all() for part, sign in zip(parts, signs)):
            yield VertexSplit(reduce(np.multiply, signs, first).T, list(map(np.multiply, parts, signs)))
    classes = [distinct_columns(unfold(stack, axis)) for axis in range(1, stack.ndim)]
    core = stack[np.ix_(np.arange(len(stack)), *(first for first, _ in classes))]
    found = [way(core, law, sign, signed) for way in (_by_function, _by_fibre) for sign in (1, -1)]
    best = min(filter(None, found), key=_width)
    best = _by_cell(core, law, signed, _width(best)) or best
    yield VertexSplit(best.coefficients, [part[:, labels] for part, (_, labels) in zip(best.parts, classes)])


def _non_negative(stack: Rationals, sign: int) -> tuple[Rationals, Rationals, Rationals]:
    """Independent functions with minimum 0, and the coefficients and offsets that give the stack."""
    flat = stack.reshape(len(stack), -1)
    basis, weights = column_basis((flat - flat[:, :1]).T)
    functions = sign * flat[basis]
    functions = functions - functions.min(axis=1, keepdims=True)
    offsets = flat[:, 0] - sign * multiply(weights.T, functions[:, :1])[:, 0]
    return functions.reshape(-1, *stack.shape[1:]), sign * weights.T, offsets


def _with_offsets(found: VertexSplit, offsets: Rationals, law: Familiar, signed: bool) -> VertexSplit:
    """Add a constant to each function: by raising a channel if one serves, or else by a new channel."""
    coefficients, parts = found
    if not (offsets != 0).any():
        return found
    row = np.flatnonzero(offsets != 0)[0]
    share = fmpq(1, len(parts) if law == "additive" else 1)  # Each child's value, if they are to pool to 1.
    if law != "product" and (signed or all((part >= 0).all() for part in parts)):
        for channel in np.flatnonzero(coefficients[row] != 0):
            rise = offsets[row] / coefficients[row, channel]
            if (signed or rise > 0) and (rise * coefficients[:, channel] == offsets).all():
                raised = np.where(np.arange(_width(found)) == channel, rise * share, fmpq(0))[:, None]
                return VertexSplit(coefficients, [part + raised for part in parts])
    constant = [np.vstack([part, np.full(part.shape[1], share)]) for part in parts]
    return VertexSplit(np.column_stack([coefficients, offsets]), constant)


def _by_function(core: Rationals, law: Familiar, sign: int, signed: bool) -> VertexSplit | None:
    """One channel for each function, if each is the maximum or the minimum of one function of each child."""
    if law == "product":
        return None
    functions, coefficients, offsets = _non_negative(core, sign)
    axes = range(1, core.ndim)
    other = np.minimum if law == "maximum" else np.maximum
    parts = [other.reduce(functions, axis=tuple(set(axes) - {axis}), keepdims=True) for axis in axes]
    if not (reduce(_POOLED[law], parts) == functions).all():
        return None
    flat = [part.reshape(len(functions), side) for part, side in zip(parts, core.shape[1:])]
    return _with_offsets(VertexSplit(coefficients, flat), offsets, law, signed)


def _by_fibre(core: Rationals, law: Familiar, sign: int, signed: bool) -> VertexSplit:
    """A channel for each function and each class of all children but the one with the most."""
    functions, coefficients, offsets = _non_negative(core, sign)
    longest = int(np.argmax(core.shape[1:]))
    moved = np.moveaxis(functions, longest + 1, -1)
    fibres = np.nonzero((moved != 0).any(axis=-1))
    which, *places = fibres  # For each fibre, its function and its class in each other child.
    parts = [_indicators(place, side) for place, side in zip(places, moved.shape[1:])]
    parts.insert(longest, moved[fibres])
    return _under_gate(VertexSplit(coefficients[:, which], parts), longest, offsets, law, signed)


def _by_cell(core: Rationals, law: Familiar, signed: bool, fewer_than: int) -> VertexSplit | None:
    """A channel for each class of all children, but none where the functions have their commonest values."""
    flat = core.reshape(len(core), -1)
    first, labels = distinct_columns(flat)
    commonest = np.bincount(labels).argmax()
    cells, offsets = np.flatnonzero(labels != commonest), flat[:, first[commonest]]
    if len(cells) >= fewer_than:
        return None
    parts = list(map(_indicators, np.unravel_index(cells, core.shape[1:]), core.shape[1:]))
    return _under_gate(VertexSplit(flat[:, cells] - offsets[:, None], parts), 0, offsets, law, signed)


def _indicators(places: Indices, side: int) -> Rationals:
    return np.asarray(np.where(places[:, None] == np.arange(side), fmpq(1), fmpq(0)))


def _under_gate(
    products: VertexSplit, valued: int, offsets: Rationals, law: Familiar, signed: bool
) -> VertexSplit:
    """The same terms under a gate. One child's parts are not negative, and the others are indicators."""
    coefficients, parts = products
    if law != "product":
        heights = parts[valued].max(axis=1, keepdims=True)
        parts = [part if child == valued else part * heights for child, part in enumerate(parts)]
        if law == "maximum":
            offsets = offsets + multiply(coefficients, heights)[:, 0]
            coefficients, parts = -coefficients, [heights - part for part in parts]
    return _with_offsets(VertexSplit(coefficients, parts), offsets, law, signed)


def _summed(
    stack: Rationals, sign: int, signed: bool, ramps: Sequence[bool], templates: int
) -> VertexSplit | None:
    """Sums of one function of each child. If a child cannot give it, ReLUs of its input's number do."""
    functions, coefficients, offsets = _non_negative(stack, sign)
    axes = range(1, stack.ndim)
    margins = [functions.min(axis=tuple(set(axes) - {axis}), keepdims=True) for axis in axes]
    if not (reduce(np.add, margins) == functions).all():
        return None
    parts = [margin.reshape(len(functions), side) for margin, side in zip(margins, stack.shape[1:])]
    count, columns = len(functions), [coefficients]
    for child in np.flatnonzero(ramps):
        own = parts[child][:count]
        if _is_additive(own, templates):
            continue
        bends = np.diff(np.diff(own), prepend=fmpq(0))
        knots = np.flatnonzero((bends != 0).any(axis=0))
        if len(knots) * sum(stack.shape[1:]) > MAX_CELLS:
            return None
        offsets = offsets + multiply(coefficients, own[:, :1])[:, 0]
        columns.append(multiply(coefficients, bends[:, knots]))
        parts = [np.vstack([part, np.full((len(knots), part.shape[1]), fmpq(0))]) for part in parts]
        parts[child][:count] = fmpq(0)
        parts[child][-len(knots) :] = rationals(np.arange(own.shape[1]) - knots[:, None])
    used = reduce(np.logical_or, [(part != 0).any(axis=1) for part in parts])
    found = VertexSplit(np.hstack(columns)[:, used], [part[used] for part in parts])
    return _with_offsets(found, offsets, "additive", signed)


def _is_additive(functions: Rationals, templates: int) -> bool:
    """Whether each row is a sum of functions of one patch."""
    while functions.size and functions.shape[1] > templates:
        blocks = functions.reshape(len(functions), templates, -1)
        steps = blocks - blocks[:, :1]
        if not (steps == steps[:, :, :1]).all():
            return False
        functions = blocks[:, 0]
    return True


def _symmetric(stack: Rationals, law: Familiar, signed: bool, most: int) -> VertexSplit | None:
    """Channels that treat all children alike: a few likely ones, or else a spanning set of at most `most`."""
    children = stack.ndim - 1
    if signed and law == "product":
        first, basis = column_basis(unfold(stack, 1))
    else:
        first, labels = distinct_columns(unfold(stack, 1))
        basis = _indicators(labels, len(first)).T
    core = stack[np.ix_(np.arange(len(stack)), *[first] * children)]
    inputs = np.array(list(combinations_with_replacement(range(len(first)), children)))
    candidates = list(_likely_channels(core, law))
    if len(inputs) <= most:
        candidates.append(_spanning_channels(inputs, law))
    for channels in candidates:
        if signed or (channels >= 0).all():
            pooled = reduce(_POOLED[law], (channels[:, column] for column in inputs.T))
            if (coefficients := express(core[:, *inputs.T], pooled)) is not None:
                used = (coefficients != 0).any(axis=0)
                return VertexSplit(coefficients[:, used], [multiply(channels[used], basis)] * children)
    return None


def _likely_channels(core: Rationals, law: Familiar) -> Iterator[Rationals]:
    """The core's diagonal under a maximum or a minimum, and its rank-one terms under a product."""
    if law != "product":
        diagonal = np.einsum(core, [0] + [1] * (core.ndim - 1), [0, 1])
        yield from (diagonal, -diagonal)
        return
    if core.ndim == 3 and len(basis := column_basis(unfold(core, 0))[0]) == 1:
        channels = square_roots(core[basis[0]])
    else:
        channels = rank_one_terms(core)[1]
    if len(channels) <= core.shape[1] * core.ndim:
        yield channels * np.where((channels > 0).any(axis=1, keepdims=True), fmpq(1), fmpq(-1))


def _spanning_channels(inputs: Indices, law: Familiar) -> Rationals:
    """Powers at the points of a simplex span the symmetric tensors, and sets span the functions of a set."""
    side, children = int(inputs.max()) + 1, inputs.shape[1]
    if law == "product":
        return rationals((inputs[:, :, None] == np.arange(side)).sum(axis=1))
    sets = [
        chosen for size in range(1, min(children, side) + 1) for chosen in combinations(range(side), size)
    ]
    members = np.array([np.isin(np.arange(side), chosen) for chosen in sets])
    return rationals(np.vstack([np.ones(side), members ^ (law == "maximum")]).astype(int))
