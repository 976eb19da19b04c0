"""The larger members of a network's family, as proofs/family.md defines them, and the forms of a score."""

from contextlib import suppress
from functools import reduce
from itertools import combinations, product
from math import prod

import numpy as np
import sympy

from expressive import ExpressiveError, Network

from .subject import is_zero, rank

MOST_PATCHES = 64


def members(net):
    """Up to three members after the network itself, as long as they are small enough to run."""
    found, keys = [], net.describe()
    while len(found) < 3 and (larger := _next_member(keys)):
        found.append(larger)
        keys = larger.describe()
    return found


def has_head(keys):
    return "global" in _by_layer(keys, "window") or "full" in _by_layer(keys, "kernel")


def _next_member(keys):
    shape, widths = np.ravel(keys["patches"]).tolist(), keys.get("channels")
    if "layer" in keys:
        return _first_network(keys, [[side + _all_strides(keys) for side in shape]])
    if keys.get("kind") in ("rnn", "attention"):
        return _first_network(keys, [[shape[0] + 1]])
    if has_head(keys):
        return _first_network(keys, [[2 * side for side in shape]])
    if keys.get("geometry") == "recurrent":
        cell = max(range(len(widths)), key=lambda layer: (widths[layer], layer))
        return _first_network(_repeated(keys, cell), [[shape[0] + 1]])
    window = np.broadcast_to(_by_layer(keys, "window")[-1], len(shape)).tolist()
    plain = [side * factor for side, factor in zip(shape, window)]
    longest = sorted(product(*(range(side, MOST_PATCHES + 1) for side in shape)), key=prod, reverse=True)
    return _first_network(
        _repeated(keys, len(widths) - 1), [plain] if prod(plain) > MOST_PATCHES else [plain, *longest]
    )


def _all_strides(keys):
    """The product of a layer list's strides, which each of its total strides divides."""
    layers = Network(**keys).layers
    slides = [slide for layer in layers for slide in layer.kernel]
    slides += [slide for layer in layers if layer.reach == "local" for slide in layer.window]
    return prod(slide.stride for slide in slides)


def most_patches_in_a_term(net):
    """If a head only adds and what follows is a polynomial: all that can widen a term, multiplied."""
    if net.kind == "attention":
        return 3 ** len(net.layers)
    most = prod(len(table.get("from", ["below"])) for table in net.tables)
    for layer in net.layers:
        most *= 1 if layer.reach == "full" else prod(slide.size for slide in layer.kernel)
        most *= prod(slide.size for slide in layer.window) if layer.reach == "local" else 1
        if layer.activation.polynomial:
            formula = sympy.sympify(layer.activation.name.replace("linear", "z"))
            most *= max(1, sympy.degree(formula, sympy.Symbol("z")))
    return int(most)


def has_no_joint_term(tensor):
    """Whether the mixed difference over all the axes is zero."""
    return is_zero(reduce(lambda rest, axis: np.diff(rest, axis=axis), range(tensor.ndim), tensor))


def _by_layer(keys, key):
    value = keys.get(key)
    return value if isinstance(value, list) else [value]


def _repeated(keys, layer):
    lists = {key: value for key, value in keys.items() if isinstance(value, list) and key != "patches"}
    return keys | {key: [*value[: layer + 1], *value[layer:]] for key, value in lists.items()}


def _first_network(keys, shapes):
    for shape in shapes:
        if prod(shape) <= MOST_PATCHES:
            with suppress(ExpressiveError):
                return Network(**keys | {"patches": list(shape) if len(shape) > 1 else shape[0]})
    return None


def is_constant(tensor):
    return is_zero(tensor - tensor.flat[0])


def is_sum(tensor):
    """Whether the tensor is a sum of one-patch functions."""
    pairs = combinations(range(tensor.ndim), 2)
    return all(is_zero(np.diff(np.diff(tensor, axis=i), axis=j)) for i, j in pairs)


def is_product(tensor):
    return all(
        rank(np.moveaxis(tensor, axis, 0).reshape(len(tensor), -1)) <= 1 for axis in range(tensor.ndim)
    )


def is_maximum(tensor):
    """The largest one-patch functions that lie below the tensor are its minima along the other patches."""
    axes = range(tensor.ndim)
    largest = [tensor.min(axis=tuple(set(axes) - {axis}), keepdims=True) for axis in axes]
    return is_zero(reduce(np.maximum, largest) - tensor)


def has_one_sign(tensor):
    return tensor.min() >= 0 or tensor.max() <= 0


def felt_patches(tensor):
    return sum(not is_zero(np.diff(tensor, axis=axis)) for axis in range(tensor.ndim))
