"""The network and the partition that a name with changed keys is about."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from expressive.checker.sizes.terms import Term
from expressive.claims.language import OF_ROWS, Variant
from expressive.claims.ranges import Case
from expressive.claims.spans import Undefined
from expressive.claims.truth import evaluate
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network
from expressive.inputs.partition import read_rows


def sizes_of(net: Network) -> dict[str, int]:
    """`kernel` and `window` are those of the first layer, along their longest axis."""
    first, widths = net.layers[0], net.channels
    window = max((slide.size for slide in first.window), default=first.window_size)
    return {
        **{"N": net.size, "M": net.templates, "L": len(net.layers)},
        **{"kernel": max((slide.size for slide in first.kernel), default=1)},
        **{"window": max(map(len, net.tree.layers[0])) if net.tree else window},
        **{"rlast": widths[-1], "rmin": min(widths), "rmax": max(widths)},
        **{f"r{layer}": width for layer, width in enumerate(widths)},
    }


def changed(variant: Variant, case: Case, networks: Mapping[str, Mapping[str, Any]]) -> Case:
    """A named network takes the patches, the templates and the channels that it leaves out from the case."""
    if not (variant.network or variant.keys):
        return case
    net = case.network
    with at(str(variant)):
        keys = {key: _value(value, net) for key, value in variant.keys}
        rows = keys.pop("rows", None)
        if variant.network:
            own = {"patches": net.patches, "templates": net.templates, **networks[variant.network]}
            other = Network(**{"channels": 1} | own).replace(**keys)
            keys |= own
        else:
            # Only the layers of a convolutional network follow from its other keys.
            counted = {"channels": net.channels[0], "layers": len(net.layers)}
            sizes = counted if net.kind != "conv" else {"channels": 1, "layers": None}
            other = net.replace(**sizes | {"patches": net.patches} | keys)
        other = other if "channels" in keys else other.with_channels(_widths(net, other))
        if variant.name not in OF_ROWS:
            return Case(other, None)
        if rows is None and other.shape != net.shape:
            # The case's rows may fit several names, which differ on other patches.
            raise ExpressiveError(
                "this network has other patches, so give its rows too, as in rows=even-odd."
            )
        return Case(other, case.rows if rows is None else read_rows(other, rows))


def _value(value: str | Term, net: Network) -> Any:
    if isinstance(value, str):
        return value
    with suppress(Undefined):
        low, high = evaluate(value, {name: (size, size) for name, size in sizes_of(net).items()})
        if low == high:
            return str(low)
    raise ExpressiveError(f"{value} has no exact value for {net.size} patches.")


def _widths(net: Network, other: Network) -> int | tuple[int, ...]:
    if len(other.layers) == len(net.layers):
        return net.channels
    if len(set(net.channels)) > 1:
        raise ExpressiveError(
            "this changes the number of layers, and their widths differ. Add channels=rmax, or another width."
        )
    return net.channels[0]
