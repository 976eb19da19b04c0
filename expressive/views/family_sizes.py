"""Which networks stand for a network's family in a figure?"""

from collections.abc import Iterable
from contextlib import suppress
from math import prod

from expressive.checker.description.architecture import NoFamily
from expressive.checker.errors import Rejected
from expressive.checker.exact import Json
from expressive.checker.graph.family import find_family
from expressive.checker.graph.graph import Graph
from expressive.checker.graph.stretched import Stretched
from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network, network_of

_REACH = 64  # Patches. The family is followed this far, or as far as the network itself.
_MOST_MEMBERS = 7


def family_sizes(graph: Graph) -> list[Network]:
    """The network at halved and doubled sizes, smallest first. Smaller ones lose their top layers."""
    net, family = network_of(graph), find_family(graph)
    if isinstance(family, NoFamily):
        why = family.reason.capitalize()
        raise ExpressiveError(f"{why}, so there is no growth to draw.")
    fixed = isinstance(family, Stretched) or family.head is not None or len(net.layers) == 1
    # A side can double, unless the last window, which each new layer repeats, leaves that axis alone.
    factors = [2.0] * len(net.shape)
    if not (fixed or net.tree):
        factors = [2.0 if axis.size > 1 else 1.0 for axis in net.layers[-1].window]

    def scaled(power: int) -> Shape:
        return tuple(max(int(side * factor**power), 1) for side, factor in zip(net.shape, factors))

    last = next(power for power in range(_REACH) if prod(scaled(power)) >= _REACH)
    shapes = dict.fromkeys(scaled(power) for power in range(last + 1 - _MOST_MEMBERS, last + 1))
    if isinstance(family, Stretched):
        return _stretched_members(family, shapes)
    cell = None if fixed else family.cell
    found = (_member(net, shape, cell) for shape in shapes if prod(shape) > 1 or shape == net.shape)
    return [member for member in found if member]


def _stretched_members(family: Stretched, shapes: Iterable[Shape]) -> list[Network]:
    """For each shape, the next that differs from the network's by whole steps, if the layers fit it."""
    members: dict[Shape, Network] = {}
    for wanted in shapes:
        axes = zip(wanted, family.graph.shape, family.step)
        shape = tuple(side + (own - side) % step for side, own, step in axes)
        if prod(shape) > 1 or shape == family.graph.shape:
            with suppress(Rejected):
                members[shape] = network_of(family.member(shape))
    return list(members.values())


def _member(net: Network, shape: Shape, cell: int | None) -> Network | None:
    """These layers on other patches, or None if no number of them leaves one position."""
    if shape == net.shape:
        return net
    lists = net.lists
    if len(net.layers) == 1 and not net.tree:
        lists["window"] = ["global"]
    kept = {"activation": net.get("activation")}  # Its default follows the poolings, of which some may go.
    if net.tree:  # Only a recurrent tree has a family.
        depths = [prod(shape) - 1]
    elif cell is None:
        depths = [len(net.layers)]
    else:
        depths = list(range(1, len(net.layers) + prod(shape).bit_length() + 1))
    for depth in depths:
        with suppress(ExpressiveError):
            repeated = {key: _resized(values, cell or 0, depth) for key, values in lists.items()}
            return net.replace(**kept | repeated, patches=list(shape), layers=None)
    return None


def _resized(values: list[Json], cell: int, depth: int) -> list[Json]:
    """A key's list at another depth: with the cell repeated, or without its top layers."""
    return (values[:cell] + [values[cell]] * (depth - len(values)) + values[cell:])[:depth]
