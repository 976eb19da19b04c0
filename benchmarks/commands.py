"""Every command, at a usual size and at ten times that size.

Python is the call and its printed form, in a process that has made it before, with the graph built anew. The
command line is a whole process. Networks have 3 templates and 4 channels unless the size says otherwise. The
explorer has a table of its own.
"""

import json
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import expressive
from benchmarks.harness import command_time, timed
from benchmarks.tables import duration
from expressive.checker.graph.graph import remembered_graph

Keys = dict[str, Any]
BASE = {"templates": 3, "channels": 4}
MAX, PRODUCT = BASE | {"pooling": "max"}, BASE | {"pooling": "product"}
EIGHT = {"patches": 8}
FUNCTIONS = {"show": "decompose", "depth": "depth_efficiency"}


def _sized(keys: Keys, key: str = "patches", usual: int = 1000) -> tuple[str, list[Keys]]:
    return f"{usual:,} {key}", [keys | {key: size} for size in (usual, 10 * usual)]


def _saved(make: Callable[[int], Any], usual: int) -> list[str]:
    for size in (usual, 10 * usual):
        Path(f"{size}.json").write_text(json.dumps(make(size)))
    return [f"{usual}.json", f"{10 * usual}.json"]


def _cases() -> Iterator[tuple[str, str, str, list[Keys]]]:
    for name, keys in (("analyze", PRODUCT), ("analyze", MAX), ("rank", PRODUCT), ("rank", MAX)):
        yield name, keys["pooling"], *_sized(keys)
    for name in ("show", "universality", "depth", "counterexample"):
        yield name, "max", *_sized(MAX)
    yield "compare", "", *_sized(BASE)
    yield "dimension", "product", *_sized(PRODUCT | {"templates": 2, "channels": 2}, usual=12)
    yield "survey", "max, 8 patches", *_sized(MAX | EIGHT, "trials")
    yield "spectrum", "max, 8 patches", *_sized(MAX | EIGHT, "channels", 10)
    tensors = [{"tensor": "majority", "pooling": "product", "templates": 3, "patches": n} for n in (6, 8)]
    for name in ("realize", "widths"):
        yield name, "product, majority", "729 entries (then 6,561)", tensors
    ranges = [
        PRODUCT | {"claim": "rank <= mincut", "rows": "even-odd", "patches": f"4..{n}"} for n in (13, 103)
    ]
    yield "verify", "product", "10 cases", ranges
    yield "plot", "the tree", *_sized(PRODUCT | {"out": "tree.svg"}, usual=100)
    yield "operator", "leaky ReLU, max", "one size", [{"pooling": "max", "activation": "max(z,z/10)"}]
    found = _saved(lambda size: expressive.counterexample(patches=size, **MAX).certificate(), 1000)
    yield "check", "a counterexample", "1,000 patches", [{"certificate": path} for path in found]
    found = _saved(lambda size: expressive.counterexample(patches=size, **MAX).to_json(), 100)
    yield "export", "a counterexample", "100 patches", [{"net": path, "onnx": "net.onnx"} for path in found]


def _python(name: str, keys: Keys) -> str:
    remembered_graph.cache_clear()
    return str(getattr(expressive, (FUNCTIONS | {"export": "to_onnx"}).get(name, name))(**keys))


def _line(name: str, keys: Keys) -> str:
    unnamed = ("claim", "certificate", "net")
    words = (f"'{value}'" if key in unnamed else f"--{key} '{value}'" for key, value in keys.items())
    return " ".join([name, *words])


def rows() -> Iterator[dict[str, str]]:
    with TemporaryDirectory() as folder, chdir(folder):
        for name, about, size, cases in _cases():
            python = [duration(timed(lambda: _python(name, keys))[1]) for keys in cases]  # noqa: B023
            shell = [duration(command_time(_line(name, keys), repeats=2)) for keys in cases]
            row = {"command": f"`{name}`", "on": about, "usual size": size}
            yield row | {
                "Python": python[0],
                "Python, 10x": "".join(python[1:]),
                "command line": shell[0],
                "command line, 10x": "".join(shell[1:]),
            }
