"""Universal networks

Each model's row is one call of `universality` with the `check` of its certificate, after the file has been
read. The `light` files ship in the `onnx` package, and any others are from the folder that the variable
`EXPRESSIVE_MODELS` names. The last row judges the rule `recovery` on random networks of at most 64 entries.
It fails if an accepted one gives two inputs the same expression in the weights. It also counts those whose
drawn channels span all functions. They are not sure to, least of all in a recurrence, which forgets.
"""

import os
import random
import sys
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import expressive
from benchmarks.harness import Row, agree, timed
from expressive.checker.graph.graph import build
from expressive.search.universality.recovery import recovery

NETWORKS = int(os.environ.get("NETWORKS", 4000))
FIRST_SEED = 10**6  # The tests draw from below this.


def verdict(model: object) -> str:
    found = expressive.universality(model)
    if found.universal is None:
        return "unknown"
    agree("the certificate", expressive.check(found).valid, True)
    return "universal" if found.universal else "not universal"


def judged() -> Counter[str]:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))  # As pytest does.
    from colours import tells_all_inputs_apart
    from recovery_cases import drawn_channels_span, random_small

    tally: Counter[str] = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + NETWORKS):
        graph = build(random_small(random.Random(seed)))
        if recovery(graph):
            agree(f"whether seed {seed} tells all inputs apart", tells_all_inputs_apart(graph), True)
            tally.update(accepted=1, spanned=int(drawn_channels_span(graph)))
    return tally


def rows() -> Iterator[Row]:
    import onnx

    warnings.simplefilter("ignore", UserWarning)  # A key of a random network often changes nothing.
    paths = sorted(Path(onnx.__file__).parent.glob("backend/test/data/light/*.onnx"))
    if "EXPRESSIVE_MODELS" in os.environ:
        paths += sorted(Path(os.environ["EXPRESSIVE_MODELS"]).glob("*.onnx"))
    for path in paths:
        answer, seconds = timed(partial(verdict, expressive.read_model(path)), 1)
        yield Row(f"`universality {path.name}`", seconds, note=answer, under=15)
    tally, seconds = timed(judged, 1)
    note = f"{tally['accepted']:,} accepted, none wrongly; drawn channels span {tally['spanned']:,}"
    yield Row(f"`recovery` on {NETWORKS:,} random networks", seconds, note=note)
