"""Is depth worth it, and which network is better?"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Unpack

import expressive
from expressive.analysis import allocation, counterexample as refuting, depth
from expressive.analysis.up_to_factor import depth_of_model
from expressive.api.arguments import Keys, NetworkSource, Partition, Rival, Saved
from expressive.api.inputs import certified, graph_of, model_network, read_network, read_whole
from expressive.api.models import is_model, told_model
from expressive.api.question import Flag, Topic, question
from expressive.checker.graph.graph import build
from expressive.checker.graph.partition import Rows
from expressive.errors import ExpressiveError, at
from expressive.inputs.files import has_suffix, read_data
from expressive.inputs.network import MAX_FILE_BYTES, Network, network_of
from expressive.inputs.outputs import write_file
from expressive.inputs.partition import named_partitions, read_rows
from expressive.inputs.values import Symbolic, keyword, listed
from expressive.interop import answers
from expressive.interop.model import Model
from expressive.search.bounds import Effort
from expressive.views import plots


@question(
    Topic.DEPTH,
    "depth --patches 8 --templates 3 --channels 3 --pooling max --rival product",
    rival="The network to compare with: a one-layer network's pooling, dense, a file, "
    "or fewer layers of an rnn, attention or gnn.",
    rows="A partition, as for `rank`. Default: a search.",
)
def depth_efficiency(
    net: NetworkSource | None = None,
    rival: Rival | None = None,
    *,
    rows: Partition | None = None,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Depth:
    """Say how many channels a network with fewer layers needs for the same function, now and as N grows.

    Depth is *efficient* if, as the network grows to more patches, some weights give functions that no rival
    of polynomial size gives. That is *complete* if almost all weights do, and *incomplete* if a set of
    positive volume does not. `shallow_channels` is about the network at its own size. Where that passes
    its widest layer, `at_this_size` says whether it does for almost all weights.

    The `rival` is shallow, with the same operators or another pooling. Or it is "dense", which is one fully
    connected hidden layer, or any network or its file.
    A recurrent, attention or graph network meets its own kind, with one layer fewer or with `rival` layers.
    Without `rows`, the partition that separates the two best is searched for.

    >>> found = depth_efficiency(patches=8, templates=3, channels=3, pooling="max")
    >>> found.efficiency, found.shallow_channels
    ('incomplete', 9)
    """
    effort = Effort.read(max_side, seed)
    if is_model(net):
        found = _depth_of_model(told_model(net, keys), _read_rival(rival), rows, effort)
    else:
        graph = graph_of(net, keys)
        chosen = None if rows is None else read_rows(network_of(graph), rows)
        found = depth.depth_efficiency(graph, _read_rival(rival), effort, chosen)
    return certified(found, certificate)


def _depth_of_model(model: Model, rival: Network | str | None, rows: object, effort: Effort) -> depth.Depth:
    chosen = None if rows is None else read_rows(model.network, rows)
    if model.enclosure and model.enclosure.inner:
        return answers.inner_depth(model.enclosure.inner(0), rival, effort, chosen)
    net, up_to_factor = model_network(model)
    found = depth.depth_efficiency(build(net.one_score()), rival, effort, chosen)
    return depth_of_model(found, widest=max(model.network.channels)) if up_to_factor else found


def _read_rival(value: object) -> Network | str | None:
    """A network, or as text a pooling, "dense" or a number of layers."""
    if value is None:
        return None
    is_name = isinstance(value, str) and not has_suffix(value) and not os.path.isfile(value)
    if is_name or isinstance(value, int | Symbolic):
        return str(value)
    with at("rival"):
        return read_network(value, {})


@question(Topic.DEPTH, "counterexample --patches 8 --templates 3 --channels 3 --pooling max")
def counterexample(
    net: NetworkSource | None = None,
    *,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Counterexample:
    """Find a region of weights where a narrow network with fewer layers computes the same function.

    Such a box shows that depth efficiency is not complete. The result has the `box`, the `weights` at its
    centre, their shallow `twin`, and `hard` weights, which a shallow network needs many channels for.

    >>> found = counterexample(patches=8, templates=3, channels=3, pooling="max")
    >>> found.twin.network.channels, found.every_patch, found.hard.shallow_channels
    ((1,), True, 9)
    """
    return certified(refuting.counterexample(graph_of(net, keys), Effort.read(max_side, seed)), certificate)


@question(
    Topic.DEPTH,
    "contains examples/deep-product.toml examples/shallow-product.toml --channels 3",
    first=Flag("A network file or a model.", metavar="A", positional=True, required=True),
    second=Flag("Another. Flags override both.", metavar="B", positional=True, required=True),
)
def contains(
    first: NetworkSource,
    second: NetworkSource,
    /,
    *,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Containment:
    """Decide whether network A, with its own channels, computes every function that network B does.

    A proof is a map from B's weights to A's, which `apply` runs. A refutation gives weights of B that break a
    rank or a symmetry of A, or compares their dimensions.

    >>> deep = {"patches": 8, "templates": 3, "channels": 3, "pooling": "product"}
    >>> found = contains(deep, deep | {"window": "global"})
    >>> found.contains, found.efficient, contains(deep | {"shared": True}, deep).contains
    (True, True, False)
    """
    from expressive.analysis.contains import NAMES, containment

    graphs = []
    for name, source in zip(NAMES, (first, second)):
        with at(name):
            if source is None:
                raise ExpressiveError("it is missing.")
            graphs.append(build(read_network(source, keys)))
    found = containment(graphs[0], graphs[1], Effort.read(max_side, seed))
    return found if found.contains is None else certified(found, certificate)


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
    net: NetworkSource | None = None,
    budget: int | None = None,
    rows: Partition | Sequence[Partition] = "even-odd",
    *,
    out: Saved = None,
    max_side: int = 4096,
    seed: int = 0,
    certificate: Saved = None,
    **keys: Unpack[Keys],
) -> expressive.Allocation:
    """Find the channels with the largest proved rank, within a budget of weights.

    `rows` is a partition, or a list of them. With several, the least of their ranks is made as large as it
    can be. The network needs no `channels`, and any that it has are replaced.

    >>> found = allocate(patches=8, templates=3, pooling="product", budget=100)
    >>> found.channels, found.lower, found.optimal
    ((3, 1, 1), 81, True)
    """
    if keys.get("channels") is not None:
        raise ExpressiveError("channels: they are what allocate finds. Leave them out.")
    most = read_whole("budget", budget, 1, 10**18)
    form = plots.format_of(out)
    described = read_network(net, keys, defaults={"channels": _least_channels(net, keys)})
    partitions = _partitions(described, "even-odd" if rows is None else rows)
    found = allocation.allocate(described, partitions, most, Effort.read(max_side, seed))
    if out is not None:
        from expressive.views.plots.growth import draw_allocation

        write_file(out, draw_allocation(found).to_bytes(form))
        found = replace(found, figure=os.fspath(out))
    return certified(found, certificate)


def _least_channels(net: object, keys: Mapping[str, object]) -> object:
    """Channels for a description that has none. Each head of attention needs one."""
    if isinstance(net, str | os.PathLike) and os.path.isfile(net) and not is_model(net):
        with at(net):
            net = read_data(net, MAX_FILE_BYTES)
    described = net if isinstance(net, Mapping) else {}
    return keys.get("heads") or described.get("heads") or 1


def _partitions(net: Network, rows: object) -> list[Rows]:
    entries = listed(rows)
    if not entries or not _are_several(net, entries, is_text=isinstance(rows, str)):
        return [read_rows(net, rows)]
    return list(dict.fromkeys(found for entry in entries for found in _partitions(net, entry)))


def _are_several(net: Network, entries: list[object], is_text: bool) -> bool:
    """Whether each entry is a partition. Lists of numbers are one mask if they fit as one."""
    if is_text:
        return all(keyword(entry) in named_partitions(net) for entry in entries)
    if any(isinstance(entry, str | os.PathLike) for entry in entries):
        return True
    return listed(entries[0]) is not None and not _is_mask(net, entries)


def _is_mask(net: Network, lines: list[object]) -> bool:
    cells = [cell for line in lines for cell in listed(line) or [line]]
    return len(cells) == net.size and all(listed(cell) is None and cell in (0, 1) for cell in cells)
