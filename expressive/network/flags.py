"""A network as the flags that rebuild it."""

import json
import shlex
from collections.abc import Mapping
from typing import Any

from expressive.network.network import Network
from expressive.network.partition import Rows, partition_name, typed_indices


def typed(net: Network) -> dict[str, str | bool]:
    """Each key that was given, as someone would type it."""
    return {key: _text(key, value) for key, value in net.said.items()}


def _text(key: str, value: Any) -> str | bool:
    if not isinstance(value, list | dict):
        return value if isinstance(value, bool) else str(value)
    if key in ("tree", "trees", "layer", "edges"):
        return json.dumps(value, separators=(",", ":"))
    if key == "patches":
        return _entry(value)
    entries = ",".join(map(_entry, value))
    return entries if len(value) > 1 else f"[{entries}]"


def _entry(value: Any) -> str:
    return "x".join(map(str, value)) if isinstance(value, list) else str(value)


def typed_rows(net: Network, rows: Rows) -> str:
    return partition_name(net, rows) or typed_indices(net, rows)


def command_line(command: str, net: Network, more: Mapping[str, object]) -> str:
    """The command with the network's flags and `more`, quoted for a POSIX shell."""
    words = ["expressive", command]
    for key, value in {**typed(net), **more}.items():
        flag = key.replace("_", "-")
        words += (
            [f"--{'' if value else 'no-'}{flag}"] if isinstance(value, bool) else [f"--{flag}", str(value)]
        )
    return shlex.join(words)
