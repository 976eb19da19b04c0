"""The network and the partition of a name such as best_rank(kernel=3) or best_rank(deep)."""

from contextlib import suppress

from expressive.checker.sizes.terms import Term
from expressive.claims.cases.architectures import Case, count_layers, is_convolutional, needs_channels
from expressive.claims.intervals import evaluate
from expressive.claims.language import OF_ROWS, GivenKeys, Question, Variant
from expressive.claims.reals import Undefined
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network, overridden
from expressive.inputs.partition import read_rows


def sizes_of(net: Network) -> dict[str, int]:
    """The value of each name that is a size. `kernel` and `window` are the first layer's longest sides."""
    first, widths = net.layers[0], net.channels
    if net.tree:
        window = max(map(len, net.tree.layers[0]))
    else:
        window = max((slide.size for slide in first.window), default=first.window_size)
    return {
        "N": net.size,
        "M": net.templates,
        "L": len(net.layers),
        "kernel": max((slide.size for slide in first.kernel), default=1),
        "window": window,
        "rlast": widths[-1],
        "rmin": min(widths),
        "rmax": max(widths),
    } | {f"r{layer}": width for layer, width in enumerate(widths)}


def case_of(variant: Variant, question: Question, case: Case) -> Case:
    """What the variant is about, in this case of the claim."""
    if not (variant.network or variant.changes):
        return case
    with at(str(variant)):
        changes = {key: _as_text(value, case.network) for key, value in variant.changes}
        rows = changes.pop("rows", None)
        if variant.network:
            net = _named_network(question.networks[variant.network], changes, case.network)
        else:
            net = changed_network(case.network, changes)
        if variant.name not in OF_ROWS:
            return Case(net, None)
        if rows is not None:
            return Case(net, read_rows(net, rows))
        if net.shape != case.network.shape:
            # The case's rows may fit several names, which differ on other patches.
            raise ExpressiveError(
                "this network has other patches, so give its rows too, as in rows=even-odd."
            )
        return Case(net, case.rows)


def changed_network(net: Network, changes: GivenKeys) -> Network:
    """The network that typing the changed keys gives.

    Where that gives none, the old count of layers gives way, and the patches and the widths stay. So
    window=global makes one layer on 8 patches out of `layers = 3`, or out of `channels = [2, 2, 2]`.
    """
    with suppress(ExpressiveError):
        return net.replace(**changes)
    keys = {key: value for key, value in net.said.items() if key not in ("channels", "layers")}
    keys["patches"] = net.patches
    if not is_convolutional({**keys, **changes}):
        keys["layers"] = len(net.layers)
    return _with_widths_of(net, overridden(keys, changes))


def _named_network(own: GivenKeys, changes: GivenKeys, case: Network) -> Network:
    """A named network takes the patches, the templates and the channels that it leaves out from the case."""
    keys = {"patches": case.patches, "templates": case.templates, **own}
    if "channels" in own:
        return changed_network(Network(**keys), changes)
    return _with_widths_of(case, overridden(keys, changes))


def _with_widths_of(net: Network, keys: GivenKeys) -> Network:
    """The network of the keys, with the channels of `net` if it needs some and has none."""
    if "channels" in keys or not needs_channels(keys):
        return Network(**keys)
    channels = net.said.get("channels", net.channels)
    if isinstance(channels, list | tuple) and len(set(channels)) == 1:
        channels = channels[0]
    if isinstance(channels, list | tuple) and count_layers(keys) != len(channels):
        raise ExpressiveError(
            "this changes the number of layers, and their widths differ. Add channels=rmax, or another width."
        )
    return Network(**keys, channels=channels)


def _as_text(value: str | Term, net: Network) -> str:
    """A changed key's value as its flag takes it. A formula is evaluated at the sizes of the network."""
    if isinstance(value, str):
        return value
    with suppress(Undefined):
        number = evaluate(value, {name: (size, size) for name, size in sizes_of(net).items()})
        if number.is_point:
            return str(number.low.value)
    raise ExpressiveError(f"{value} has no exact value for {net.size} patches.")
