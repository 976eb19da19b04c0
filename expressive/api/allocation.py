"""Spending a budget of weights."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from expressive.analysis import allocation
from expressive.api.inputs import certified, effort, network
from expressive.api.question import Flag, Saved, Topic, question
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError, at
from expressive.inputs.network import Network
from expressive.inputs.outputs import write_file
from expressive.inputs.partition import named_partitions, read_rows
from expressive.inputs.values import keyword, listed, whole
from expressive.views import plots


@question(
    Topic.DEPTH,
    "allocate --budget 2000 --rows even-odd --rows left-right --patches 16 --templates 3 --pooling product",
    budget=Flag("The most weights that the network may have.", required=True, metavar="NUMBER"),
    rows=Flag(
        "A partition, as for `rank`. Repeat it for several. Default: even-odd.", repeated=True, default=None
    ),
    out="Save the curve of the rank against the weights: .svg, .pdf or .png.",
)
def allocate(
    net: Any = None,
    budget: Any = None,
    rows: Any = "even-odd",
    *,
    out: Saved = None,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Any,
) -> allocation.Allocation:
    """Find the channels with the largest proved rank, within a budget of weights.

    `rows` is a partition, or a list of them. With several, the least of their ranks is made as large as it
    can be. The network needs no `channels`, and any that it has are replaced.

    >>> found = allocate(patches=8, templates=3, pooling="product", budget=100)
    >>> found.channels, found.lower, found.optimal
    ((3, 1, 1), 81, True)
    """
    if keys.get("channels") is not None:
        raise ExpressiveError("channels: they are what allocate finds. Leave them out.")
    with at("budget"):
        most = whole(budget, 1, 10**18)
    form = plots.format_of(out)
    heads = keys.get("heads") or (net.get("heads") if isinstance(net, Mapping) else None)
    described = network(net, {"channels": heads or 1}, **keys)  # Each head of attention needs a channel.
    found = allocation.allocate(described, _partitions(described, rows), most, effort(max_side, seed))
    if out is not None:
        from expressive.views.plots.trade_off import draw

        write_file(out, draw(found).to_bytes(form))
        found = replace(found, figure=os.fspath(out))
    return certified(found, certificate)


def _partitions(net: Network, rows: Any) -> list[Rows]:
    """One partition or several. Lists of numbers are a mask if they fit as one, and else several."""
    entries = listed("even-odd" if rows is None else rows) or []
    names = named_partitions(net)
    if isinstance(rows, str):
        several = bool(entries) and all(keyword(entry) in names for entry in entries)
    else:
        several = any(isinstance(entry, str | os.PathLike) for entry in entries) or (
            bool(entries) and listed(entries[0]) is not None and not _is_mask(net, entries)
        )
    if not several:
        return [read_rows(net, "even-odd" if rows is None else rows)]
    return list(dict.fromkeys(found for entry in entries for found in _partitions(net, entry)))


def _is_mask(net: Network, lines: list[Any]) -> bool:
    cells = [cell for line in lines for cell in listed(line) or [line]]
    return len(cells) == net.size and all(listed(cell) is None and cell in (0, 1) for cell in cells)
