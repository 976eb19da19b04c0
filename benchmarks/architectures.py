"""The main commands on every architecture, at ordinary sizes

Each time is one whole process of the command line. Only the column Python times the call and its printed
form. The target is 2 s, and a time past it is in bold. The last column has ten times the patches, and no
target. `rank` is for the partition left-right.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import expressive
from benchmarks.harness import command_time, timed
from benchmarks.tables import duration
from expressive.checker.graph.graph import remembered_graph

Keys = dict[str, object]
TARGET = 2
CNN: Keys = {"kernel": 3, "shared": True}
RNN: Keys = {"kind": "rnn"}

# A name, the patches, ten times as many, the templates, the channels, and the other keys.
NETWORKS: list[tuple[str, object, object, int, int, Keys]] = [
    ("tree, product", 950, 9500, 7, 60, {"pooling": "product"}),
    ("tree, max", 950, 9500, 7, 60, {"pooling": "max"}),
    ("tree, average", 950, 9500, 7, 60, {"pooling": "average"}),
    ("shared tree, max", 750, 7500, 5, 22, {"pooling": "max", "shared": True}),
    ("CNN, max", "30x30", "95x95", 5, 40, CNN | {"pooling": "max"}),
    ("CNN, average", "30x30", "95x95", 5, 40, CNN | {"pooling": "average"}),
    ("CNN, product", "30x30", "95x95", 5, 40, CNN | {"pooling": "product"}),
    ("CNN, tanh", "18x18", "57x57", 4, 14, CNN | {"pooling": "average", "activation": "tanh"}),
    ("rnn, product, 3 layers", 350, 3500, 6, 30, RNN | {"layers": 3, "pooling": "product"}),
    ("rnn, max, 3 layers", 350, 3500, 6, 30, RNN | {"layers": 3, "pooling": "max"}),
    ("GRU", 120, 1200, 6, 30, RNN | {"cell": "gru"}),
    ("LSTM, 2 layers", 120, 1200, 6, 30, RNN | {"cell": "lstm", "layers": 2}),
    ("ssm, 3 layers", 250, 2500, 6, 30, RNN | {"cell": "ssm", "layers": 3}),
    ("attention, 11 layers", 500, 5000, 8, 56, {"kind": "attention", "layers": 11, "heads": 4}),
    ("gnn on a ring, sum, 5 layers", 700, 7000, 5, 36, {"kind": "gnn", "layers": 5, "pooling": "sum"}),
]


def _with_patches(keys: Keys, patches: object, folder: str) -> Keys:
    if keys.get("kind") != "gnn":
        return keys | {"patches": patches}
    size, ring = int(str(patches)), Path(folder, f"ring-{patches}.txt")
    ring.write_text("".join(f"{vertex} {(vertex + 1) % size}\n" for vertex in range(size)))
    return keys | {"edges": str(ring)}


def _command(name: str, keys: Keys) -> float:
    flags = [f"--{key}" if value is True else f"--{key} '{value}'" for key, value in keys.items()]
    return command_time(" ".join([name, *flags]), repeats=1, statuses=(0, 1, 3))


def _python(keys: Keys) -> float:
    remembered_graph.cache_clear()
    return timed(lambda: str(expressive.rank(**keys)), repeats=1)[1]


def _judged(seconds: float) -> str:
    return duration(seconds) if seconds <= TARGET else f"**{duration(seconds)}**"


def rows() -> Iterator[dict[str, str]]:
    with TemporaryDirectory() as folder:
        for name, patches, ten_times, templates, channels, others in NETWORKS:
            sizes = others | {"templates": templates, "channels": channels}
            keys, larger = (_with_patches(sizes, each, folder) for each in (patches, ten_times))
            row = {"network": name, "N, M, channels": f"{patches}, {templates}, {channels}"}
            for command in ("analyze", "universality", "depth"):
                row[f"`{command}`"] = _judged(_command(command, keys))
            partition = {"rows": "left-right"}
            row["`rank`"] = _judged(_command("rank", keys | partition))
            row["`rank`, Python"] = _judged(_python(keys | partition))
            yield row | {"`rank`, 10x": duration(_command("rank", larger | partition))}
