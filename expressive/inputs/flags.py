"""A network as the flags that rebuild it."""

import json
import shlex
from collections.abc import Mapping

from expressive.checker.description.keys import KEYS
from expressive.checker.exact import Json
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError
from expressive.inputs.network import Network
from expressive.inputs.partition import partition_name, typed_indices


def typed(net: Network) -> dict[str, str | bool]:
    """Each key that was given, as someone would type it."""
    return {key: _text(key, value) for key, value in net.said.items()}


def _text(key: str, value: Json) -> str | bool:
    if not isinstance(value, list | dict):
        return value if isinstance(value, bool) else str(value)
    if key in ("tree", "trees", "layer", "edges"):
        return json.dumps(value, separators=(",", ":"))
    if key == "patches":
        return _entry(value)
    entries = ",".join(map(_entry, value))
    return entries if len(value) > 1 else f"[{entries}]"


def _entry(value: Json) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "x".join(map(str, value)) if isinstance(value, list) else str(value)


def typed_rows(net: Network, rows: Rows) -> str:
    return partition_name(net, rows) or typed_indices(net, rows)


def listed_switches(net: Network) -> list[str]:
    """The switches that were given layer by layer. A flag is on or off, so only a file can hold them."""
    return [key for key, value in net.said.items() if KEYS[key].is_switch and isinstance(value, list)]


def command_line(command: str, net: Network, more: Mapping[str, object]) -> str:
    """The command with the network's flags and `more`, quoted for a POSIX shell."""
    if switches := listed_switches(net):
        raise ExpressiveError(
            f"{switches[0]} has a value for each layer, which no flag can hold. Save the network as a file."
        )
    return shlex.join(["expressive", command, *flag_words({**typed(net), **more})])


def flag_words(values: Mapping[str, object]) -> list[str]:
    words = []
    for key, value in values.items():
        flag = key.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            words += [f"--{flag}", str(value)]
    return words
