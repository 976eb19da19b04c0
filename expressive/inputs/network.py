"""A network: an architecture without weights."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from expressive.errors import ExpressiveError, at
from expressive.inputs.described import Described
from expressive.inputs.edges import names_a_file
from expressive.inputs.files import File, read_data
from expressive.inputs.keys import KEYS, read_keys, spelled
from expressive.inputs.layers import Layer, Shape
from expressive.inputs.layout import Layout, lay_out_network
from expressive.inputs.tree import Tree

MAX_FILE_BYTES = 4 * 2**20


class Score(NamedTuple):
    """Which score a network computes, `of` a network that has several."""

    output: int
    of: "Network"


class Network(Described):
    """An architecture, from the keys of the manual. It cannot be changed, but `replace` makes another.

    `said` has the keys that were given. Attributes, equality and the mapping have them resolved, with
    each default filled in. So a default follows the keys that it depends on:

    >>> net = Network(patches=8, templates=3, channels=3, pooling="max")
    >>> net.channels, net["activation"]
    ((3, 3, 3), 'relu')
    >>> net.replace(pooling="product")["activation"]
    'linear'
    """

    layout: Layout
    score: Score | None
    name: str | None
    kind: str
    shape: Shape
    size: int
    templates: int
    shared: bool
    real: bool
    geometry: str
    outputs: int
    output_bias: bool
    tree: Tree | None
    layers: tuple[Layer, ...]
    channels: tuple[int, ...]

    def __init__(self, **given: Any) -> None:
        layout = lay_out_network(read_keys(spelled(given)))
        names = ("name", "kind", "templates", "shared", "geometry", "outputs", "output_bias")
        vars(self).update({name: layout.keys[name] for name in names})
        vars(self).update(layout=layout, score=None, shape=layout.shape, size=layout.size, tree=layout.tree)
        vars(self).update(layers=layout.layers, channels=layout.channels)
        vars(self).update(real=layout.keys["inputs"] == "real")

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Network cannot be changed. Use replace({name}=...), which makes another.")

    @property
    def said(self) -> dict[str, Any]:
        """The keys that were given, as JSON data. A network's file, flags and address are made of these."""
        return self.layout.said()

    @classmethod
    def load(cls, path: File, defaults: Mapping[str, Any] | None = None, /, **overrides: Any) -> "Network":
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

    def replace(self, **changes: Any) -> "Network":
        """The network with some keys changed. None restores a key's default."""
        kept = {key: value for key, value in self.said.items() if key not in changes}
        changed = Network(**overridden(kept, changes))
        vars(changed)["score"] = None if "outputs" in changes else self.score
        return changed

    def one_score(self, output: int = 0) -> "Network":
        """The network that computes one of these scores alone. It remembers that, so that answers say it."""
        if self.outputs == 1:
            return self
        alone = self.replace(outputs=1)
        vars(alone)["score"] = Score(output, self)
        return alone

    def on_grid(self) -> "Network":
        """The same network, with templates for its inputs."""
        return self.replace(inputs=None) if self.real else self

    def with_channels(self, channels: int | Sequence[int]) -> "Network":
        """The network with other widths: one for all hidden layers, or one for each."""
        return self.replace(**self.layout.with_channels(channels))

    @property
    def patches(self) -> int | Shape:
        """N for a sequence, (height, width) for an image. `size` is always N."""
        return self.size if len(self.shape) == 1 else self.shape

    def describe(self) -> dict[str, Any]:
        """The resolved keys, as results and certificates hold them."""
        return self.layout.describe()

    def __eq__(self, other: object) -> bool:
        return super().__eq__(other) is True and self.score == getattr(other, "score", self.score)

    def __hash__(self) -> int:
        return hash((self.shape, self.templates, self.channels))

    def __repr__(self) -> str:
        return f"Network({', '.join(f'{key}={value!r}' for key, value in self.said.items())})"


def overridden(keys: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Merge two descriptions. A new `tree` displaces an old `window`, and the reverse."""
    old, new = (spelled(each.said if isinstance(each, Network) else each) for each in (keys, overrides))
    if "tree" in new or "trees" in new or new.get("geometry") == "recurrent":
        old = {key: value for key, value in old.items() if key not in ("window", "geometry")}
    if "window" in new or "geometry" in new:
        old.pop("tree", None)
    if isinstance(tables := old.get("layer"), list | tuple) and tables and "layer" not in new:
        for key in new.keys() - {"name"}:
            if all(isinstance(table, Mapping) and key in table for table in tables):
                raise ExpressiveError(f"every layer table sets its own {key}, so change it in the tables.")
    return old | new


def is_output(data: Any) -> bool:
    """Whether this is a command's `--json` output or a certificate: its network is under `network`."""
    if not (isinstance(data, dict) and isinstance(data.get("network"), dict)):
        return False
    return data.keys().isdisjoint(KEYS.keys() - {"layers", "channels", "kind"})
