"""Keys that a description sets and that no layer has a use for, such as a stride beside a full kernel."""

from collections.abc import Callable, Container, Iterator

from expressive.checker.description.description import Description
from expressive.checker.description.keys import LayerKeys


def _pools(keys: LayerKeys) -> bool:
    return keys.pooling.name != "none"


def _window_slides(keys: LayerKeys) -> bool:
    return _pools(keys) and keys.window != "global"


def _has_weights(keys: LayerKeys) -> bool:
    return keys.kernel != "none"


# What a layer must have, in words and as a test of its keys, before each key means anything to it.
_NEEDS: dict[str, tuple[str, Callable[[LayerKeys], bool]]] = {
    "window": ("a pooling", _pools),
    **dict.fromkeys(("pool_stride", "pool_padding", "short_windows"), ("a sliding window", _window_slides)),
    "count_padding": ("a sliding average", lambda keys: _window_slides(keys) and keys.pooling.averaged),
    **dict.fromkeys(
        ("stride", "padding", "dilation"),
        ("a sliding kernel", lambda keys: keys.kernel not in ("full", "none")),
    ),
    **dict.fromkeys(("channels", "groups", "bias", "shared"), ("weights", _has_weights)),
}


def idle_keys(net: Description, filled_in: Container[str] = ()) -> Iterator[str]:
    """A sentence for each such key, unless a command `filled_in` its value. Saved networks have such keys,
    so none is refused.
    """
    architecture, layers = net.architecture, range(len(net.layers))
    tables = net.tables or [{}] * len(layers)
    for key in architecture.changed(*(key for key in _NEEDS if key not in filled_in)):
        needed, applies = _NEEDS[key]
        if net.tree and key in ("padding", "count_padding"):
            yield f"The key {key} changes nothing, since a tree is never padded."
        elif not any(key not in tables[k] and applies(architecture.layer_keys(k)) for k in layers):
            cause = f"with {needed} takes it from the top of the file" if "layer" in net else f"has {needed}"
            yield f"The key {key} changes nothing, since no layer {cause}."
    if "cell" in architecture.given and net.kind != "rnn":
        yield "The key cell changes nothing, since the kind is not rnn."
    for k, table in enumerate(net.tables):
        sources = table.get("from")
        if "join" in table and not (isinstance(sources, list) and len(sources) > 1):
            yield f"The join of layer {k} changes nothing, since its from does not name two layers."
