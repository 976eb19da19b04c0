"""A network as people give it: keys written loosely, a file, or a graph with labels."""

from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import NamedTuple, Self, Unpack, overload

from expressive.checker.description import description
from expressive.checker.description.architectures.layer_list import LayerList
from expressive.checker.description.architectures.table import CELLS
from expressive.checker.description.description import Description
from expressive.checker.description.forms import plain
from expressive.checker.description.keys import KEYS, MAX_PATCHES
from expressive.checker.exact import Json
from expressive.checker.graph.graph import Graph
from expressive.errors import ExpressiveError, at
from expressive.inputs.edges import Edges, names_a_file, on_patches, read_edges
from expressive.inputs.files import File, read_data
from expressive.inputs.keys import Keys, normalize_keys, plain_key
from expressive.inputs.values import extents, keyword

MAX_FILE_BYTES = 4 * 2**20


class Score(NamedTuple):
    """Which score a network computes, `of` a network that has several."""

    output: int
    of: "Network"


class Network(Description):
    """An architecture without weights, from the keys of the manual. Each key is also an attribute.

    A network cannot be changed, but `replace` makes another. `said` has the keys that were given.
    Attributes, equality and the mapping have them resolved, so a default follows the keys that it depends on:

    >>> net = Network(patches="4x4", templates=3, channels=3, pooling="max")
    >>> net.channels, net.activation
    ((3, 3), 'relu')
    >>> net.replace(pooling="product").activation
    'linear'
    """

    score: Score | None = None
    labels: tuple[str, ...] = ()  # The user's name for each vertex of a graph, unless it is its number.
    _edges: Edges | None = None  # As they were said.
    _patches_were_said = True  # A graph may leave them to its edges.

    @overload
    def __init__(self, /, **keys: Unpack[Keys]) -> None: ...

    @overload
    def __init__(self, /, **keys: object) -> None: ...

    def __init__(self, /, **keys: object) -> None:
        given = normalize_keys(keys)
        said = {name: plain_key(name, value) for name, value in given.items() if name != "edges"}
        if "cell" in said:
            said["kind"] = kind_of(said)
        if "edges" in given:
            said |= self._read_graph(given["edges"], said.get("patches"))
        elif said.get("kind") == "gnn":
            raise ExpressiveError(
                "a graph network needs edges: pairs such as 0-1,1-2, or an edge-list file.", keys=["edges"]
            )
        super().__init__(**said)

    def _read_graph(self, value: object, patches: object) -> dict[str, object]:
        """The plain keys of a graph, whose labels stay here."""
        with at("edges"):
            edges = read_edges(value, MAX_PATCHES)
        numbered = on_patches(edges, None if patches is None else prod(extents(patches, 1, MAX_PATCHES)))
        vars(self).update(_edges=edges, _patches_were_said=patches is not None, labels=numbered.labels)
        return {"edges": numbered.pairs.tolist(), "patches": patches or numbered.vertices or None}

    @classmethod
    def load(cls, path: File, defaults: Mapping[str, object] | None = None, /, **overrides: object) -> Self:
        """The network in a TOML or JSON file. Its keys win over `defaults`, and `overrides` over both."""
        with at(path):
            keys = read_data(path, MAX_FILE_BYTES)
            if not isinstance(keys, dict):
                raise ExpressiveError("expected a table of keys, such as patches = 8.")
        keys = keys["network"] if is_output(keys) else keys
        if names_a_file(keys.get("edges")):
            keys["edges"] = Path(path).parent / keys["edges"]
        with at(f"{path}, with {', '.join(overrides)} overridden" if overrides else path):
            return cls(**overridden(overridden(defaults or {}, keys), overrides))

    @property
    def said(self) -> dict[str, Json]:
        """The keys that were given, as JSON data. A network's file, flags and address are made of these."""
        said = super().said
        if not self._patches_were_said:
            said.pop("patches", None)
        return said | {"edges": self._edges.said()} if self._edges else said

    def replace(self, **changes: object) -> Self:
        """The network with some keys changed. None restores a key's default."""
        said: dict[str, object] = {**self.said, "edges": self._edges}  # So a graph is not read again.
        kept = {name: value for name, value in said.items() if name not in changes}
        changed = type(self)(**overridden(kept, changes))
        vars(changed)["score"] = None if "outputs" in changes else self.score
        return changed

    def one_score(self, output: int = 0) -> Self:
        """The network that computes one of these scores alone. It remembers that, so that answers say it."""
        alone = super().one_score()
        if alone is not self:
            vars(alone)["score"] = Score(output, self)
        return alone

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.score == getattr(other, "score", self.score)

    __hash__ = Description.__hash__


def _key_as_attribute(name: str) -> property:
    def value(net: Network) -> Json:
        resolved = net[name] if name in net else plain(net.architecture.resolved()[name])
        return tuple(resolved) if isinstance(resolved, list) else resolved

    return property(value, doc=KEYS[name].help)


for _name in KEYS.keys() - set(dir(Network)):
    setattr(Network, _name, _key_as_attribute(_name))


def kind_of(keys: Mapping[str, object]) -> object:
    """The key `kind`, or its default. Only an rnn has a cell, so to name a cell is enough."""
    return keys.get("kind", "conv" if keys.get("cell") is None else "rnn")


def network_of(graph: Graph) -> Network:
    """A graph's description, as a network that a user can go on with."""
    return graph.net if isinstance(graph.net, Network) else Network(**graph.net.said)


def overridden(keys: Mapping[str, object], overrides: Mapping[str, object]) -> dict[str, object]:
    """Merge two sets of keys as people write them. A network stands for what was said of it.

    A new cell displaces the operators that it has no use for.
    """
    old, new = (
        normalize_keys(each.said if isinstance(each, Description) else each) for each in (keys, overrides)
    )
    if cell := CELLS.get(keyword(new.get("cell"))):
        unused = {"pooling", "activation"} - set(cell.reads)
        old = {name: value for name, value in old.items() if name not in unused}
    return description.overridden(old, new)


def steps_back(net: Description) -> bool:
    """Whether it is a layer list that reads the position before."""
    return isinstance(net.architecture, LayerList) and net.architecture.links.steps_back


def has_pooling_to_vary(net: Description) -> bool:
    """Attention and the named cells take none. A list that steps back needs none, and may have none."""
    if steps_back(net):
        return any(layer.pooling.name != "none" for layer in net.layers)
    return net.kind != "attention" and net.cell == "pooled"


def is_output(data: object) -> bool:
    """Whether this is a command's `--json` output or a certificate: its network is under `network`."""
    if not (isinstance(data, dict) and isinstance(data.get("network"), dict)):
        return False
    return data.keys().isdisjoint(KEYS.keys() - {"layers", "channels", "kind"})
