"""A stack of recurrent layers: h[t] = P(σ(A h[t−1]), σ(B below[t])), where h[0] = σ(B below[0])."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..builder import Builder
from ..reader import flag, items, require
from .sliding import layer_keys

KEYS = {"pooling", "activation", "bias"}


def stacked_layers(builder: Builder, description: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Begin each hidden layer in turn, and give its keys."""
    count = len(items(description["channels"]))
    require(count, "the network has no layers")
    for index in range(count):
        keys = layer_keys(description, index, count)
        keys["channels"], builder.output_bias = builder.width(index, keys["channels"]), flag(keys["bias"])
        builder.begin_layer(keys["channels"])
        yield keys


def wire(builder: Builder, description: dict[str, Any]) -> int:
    require(len(builder.input.shape) == 1, "a recurrent network reads a sequence")
    states, shared = list(builder.input.sites), flag(description["shared"])
    for keys in stacked_layers(builder, description):
        mixed = builder.linear(
            [[site] for site in states], keys["channels"], shared=shared, bias=keys["bias"]
        )
        first, *later = builder.map(mixed, keys["activation"]).sites
        states = [first, *run_cell(builder, keys, first, later, shared)]
    return states[-1]


def run_cell(
    builder: Builder, keys: dict[str, Any], state: int, fed: Sequence[int], shared: bool
) -> Iterator[int]:
    """The states that follow `state`. Each pools σ(A state) with the next site that is fed."""
    channels, bias = builder.owner(state).channels, keys["bias"]
    slot = builder.slot(channels, [channels + bias] * (1 if shared else len(fed))) if fed else None
    for step, site in enumerate(fed):
        mixed = builder.linear([[state]], channels, bias=bias, slot=slot, matrices=[0 if shared else step])
        state = builder.reduce(keys["pooling"], [[builder.map(mixed, keys["activation"]).first, site]]).first
        yield state
