"""The front end's settings, and what they mean.

They are a flat table of text, as it was typed and as it stands in the address. A link from anyone can set
them, so nothing here opens a file.
"""

import json
import re
import shlex
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from math import prod

import numpy as np
from numpy.typing import NDArray

from expressive.checker.description.keys import KEYS, MAX_PATCHES
from expressive.checker.graph.graph import Graph, build
from expressive.checker.graph.partition import Rows, row_mask
from expressive.errors import ExpressiveError, at, quoted, unknown
from expressive.inputs.edges import names_a_file
from expressive.inputs.flags import typed
from expressive.inputs.network import Network, kind_of, network_of
from expressive.inputs.partition import named_partitions, partition_name
from expressive.inputs.values import extents, listed, whole
from expressive.views.explorer.messages import Settings
from expressive.views.subject import DEFAULT_TRIALS, MAX_TRIALS, Subject, read_effort

# A comma or a semicolon before the next key ends a value. A space beside "=" or after any other comma does
# not. What is in quotes stays as it is.
_PUNCTUATION = re.compile(r"""(?P<quoted>'[^']*'|"[^"]*")|(?P<end>[,;]\s*(?=\w+\s*=|$))|\s*=\s*|,\s+""")


def settings_of(subject: Subject, view: str) -> dict[str, str]:
    """The settings that show this subject."""
    net = subject.network
    more = {
        "rows": rows_setting(net, subject.rows),
        "view": view,
        "seed": subject.effort.seed or "",
        "max_side": subject.effort.max_side if subject.side_given else "",
        "trials": "" if subject.trials == DEFAULT_TRIALS else subject.trials,
        "weights": "witness" if subject.witness else "",
    }
    return network_settings(net) | {name: str(value) for name, value in more.items() if value}


def network_settings(net: Network) -> dict[str, str]:
    """The keys that were given, as typed. `read_network` makes the same network of them."""
    keys = typed(net)
    if isinstance(pairs := net.said.get("edges"), list):
        keys["edges"] = ",".join(f"{one}-{other}" for one, other in pairs) or "[]"
    if "layer" in keys:
        keys["layer"] = "[{}]".format(",\n".join(map(json.dumps, net.tables)))
    if not _keeps_its_channels(keys, len(net.layers)):
        keys["layers"] = str(len(net.layers))
    return {key: str(value).lower() if isinstance(value, bool) else value for key, value in keys.items()}


def _keeps_its_channels(keys: Mapping[str, object], layers: int) -> bool:
    """Where only the list of channels counts the layers, as in a dense network, the page would cut it."""
    try:
        return _fitted_depth(keys) in (None, layers)
    except ExpressiveError:
        return False


def read_settings(settings: Settings) -> Subject:
    """The network, the partition and the effort."""
    graph, real = _graph(tuple((key, settings[key]) for key in KEYS if key in settings))
    side = settings.get("max_side")
    with at("rows"):
        rows = _rows(network_of(graph), settings.get("rows", "even-odd"))
    effort = read_effort(side, settings.get("seed", 0))
    return Subject(graph, rows, effort, side_given=side is not None, real=real)


def with_options(subject: Subject, settings: Settings) -> Subject:
    """Also the options of a figure. A view that has no use for them is not stopped by their faults."""
    with at("trials"):
        trials = whole(settings.get("trials", DEFAULT_TRIALS), 1, MAX_TRIALS)
    return replace(subject, trials=trials, witness=settings.get("weights") == "witness")


@lru_cache(2)
def _graph(keys: tuple[tuple[str, str], ...]) -> tuple[Graph, bool]:
    """The graph, and whether the inputs are real. It is remembered while the user paints."""
    try:
        net = read_network(dict(keys))
    except ExpressiveError as fault:
        if "layer" in dict(keys) and dict(keys).keys().isdisjoint(fault.keys):
            fault.keys = ("layer",)  # No field has the key, so a table of the list has it.
        raise
    return build(net.on_grid().one_score()), net.real


def read_network(keys: Mapping[str, object]) -> Network:
    """The network, with its last width repeated or dropped where the list does not fit its depth."""
    if names_a_file(keys.get("edges")):
        raise ExpressiveError(
            "edges: type pairs such as 0-1,1-2. The page reads no file by its name.", keys=["edges"]
        )
    channels, depth = listed(keys.get("channels")), _fitted_depth(keys)
    if not channels or depth is None:
        return Network(**keys)
    return Network(**{**keys, "channels": (channels + channels[-1:] * depth)[:depth]})


def _fitted_depth(keys: Mapping[str, object]) -> int | None:
    """The number of layers that a list of channels is fitted to. None if it is taken as it is."""
    if not listed(keys.get("channels")) or "layer" in keys:
        return None
    if kind_of(keys) != "conv" and "layers" not in keys:  # The list itself counts the layers.
        return None
    return len(Network(**{**keys, "channels": 1, "groups": None, "heads": None}).channels)


def read_pairs(text: str, known: Collection[str]) -> dict[str, str]:
    """Keys and their values, written as in `kernel=3 channels=4,2` or `kernel=3, channels=4,2`."""

    def plain(found: re.Match[str]) -> str:
        return " " if found["end"] else found["quoted"] or found[0].strip()

    try:
        words = shlex.split(_PUNCTUATION.sub(plain, text))
    except ValueError:
        raise ExpressiveError("a quotation mark is not closed.") from None
    pairs = {}
    for word in words:
        key, _, value = word.partition("=")
        if not value:
            raise ExpressiveError(f"expected a key and its value, such as kernel=3, found {quoted(word)}.")
        if key not in known:
            raise unknown("key", key, known)
        pairs[key] = value
    return pairs


def preset_of(subject: Subject, settings: Settings) -> str | None:
    """The partition's name, if it has one. Of two names that fit, it is the one that was chosen."""
    net, asked = subject.graph.net, settings.get("rows")
    return asked if asked in named_partitions(net) else partition_name(net, subject.rows)


def rows_setting(net: Network, rows: Rows) -> str:
    """The setting that shows this partition."""
    return partition_name(net, rows) or _painting(net, rows)


def _painting(net: Network, rows: Rows) -> str:
    """As painter.js writes it: the shape, and a bit for each patch in URL-safe base 64."""
    bits = urlsafe_b64encode(np.packbits(mask_of(net, rows)).tobytes()).decode().rstrip("=")
    return f"{'x'.join(map(str, net.shape))}:{bits}"


def mask_of(net: Network, rows: Rows) -> NDArray[np.uint8]:
    return row_mask(net.size, rows).astype(np.uint8).reshape(-1, net.shape[-1])


def _rows(net: Network, given: str) -> Rows:
    """A preset, or a painting, which is stretched to the network's shape."""
    shape, is_painting, bits = given.partition(":")
    if not is_painting:
        named = named_partitions(net)
        return named.get(given, named["even-odd"])
    old_sides, new_sides = _as_image(extents(shape, 1, MAX_PATCHES)), _as_image(net.shape)
    with suppress(ValueError):
        cells = np.unpackbits(np.frombuffer(urlsafe_b64decode(f"{bits}=="), np.uint8))
        painted = cells[: prod(old_sides)].reshape(old_sides)
        # Each patch takes the colour that lies under its centre.
        under = [(2 * np.arange(new) + 1) * old // (2 * new) for old, new in zip(old_sides, new_sides)]
        return tuple(np.flatnonzero(painted[np.ix_(*under)]).tolist())
    raise ExpressiveError(
        "the painting in the address is cut short. Copy the whole link, or pick an example."
    )


def _as_image(shape: tuple[int, ...]) -> tuple[int, ...]:
    """A sequence is one line of an image."""
    return shape if len(shape) == 2 else (1, *shape)
