"""Checking large certificates

Each row solves one question, and then checks its certificate as `expressive check` does, in the same process.
The target is 5 times the solving or 5 s, whichever is more. Float weights are standard normal. The last row
only rebuilds a network from its description.
"""

import time
from functools import partial

from benchmarks.harness import Row, agree, timed


def float_rank(**keys):
    import numpy as np

    import expressive
    from expressive.checker.graph.graph import build

    net, generator = expressive.Network(patches=16, templates=3, **keys), np.random.default_rng(0)
    *layers, [[output]] = (
        [generator.normal(size=slot.shape(k)).tolist() for k in range(slot.matrices)]
        for slot in build(net).slots
    )
    return expressive.rank(net, weights={"layers": layers, "output": output})


def resnet50():
    """The wiring of ResNet-50 on 224 x 224 pixels, as a layer list."""
    pool = {"pooling": "max", "window": 3, "pool_stride": 2, "pool_padding": 1, "short_windows": False}
    tables = [{"name": "block 0", "kernel": 7, "stride": 2, "channels": 64, **pool}]
    blocks = [(width, k == 0) for width, n in ((64, 3), (128, 4), (256, 6), (512, 3)) for k in range(n)]
    for index, (width, is_first) in enumerate(blocks):
        below = shortcut = f"block {index}"
        stride, wide = 1 + (is_first and width > 64), {"channels": 4 * width, "activation": "linear"}
        tables += [{"from": [below], "channels": width}, {"kernel": 3, "stride": stride, "channels": width}]
        tables.append({"name": f"branch {index}", **wide})
        if is_first:
            shortcut = f"shortcut {index}"
            tables.append({"name": shortcut, "from": [below], "stride": stride, **wide})
        joined = {"from": [shortcut, f"branch {index}"], "join": "sum", "kernel": "none"}
        tables.append({"name": f"block {index + 1}", **joined})
    tables[-1] |= {"pooling": "average", "window": "global"}
    return {"patches": [224, 224], "templates": 3, "shared": True, "activation": "relu", "layer": tables}


def rows():
    import expressive
    from expressive.checker.graph.graph import build

    questions = {
        "`rank`, float weights, 16 patches, 3 templates, 3 channels, product": partial(
            float_rank, channels=3, pooling="product"
        ),
        "the same with 8 channels and max pooling": partial(float_rank, channels=8, pooling="max"),
        "the same with 3 channels, max pooling and kernel 3": partial(
            float_rank, channels=3, pooling="max", kernel=3
        ),
        "`dimension`, 32 patches, 5 templates, 6 channels": partial(
            expressive.dimension, patches=32, templates=5, channels=6, pooling="product"
        ),
        "`widths` of the palindromes on 16 patches": partial(
            expressive.widths, tensor="palindrome", patches=16, templates=2, pooling="product"
        ),
        "`analyze`, 65,536 patches, product": partial(
            expressive.analyze, patches=65536, templates=3, channels=3, pooling="product"
        ),
    }
    for work, question in questions.items():
        start = time.perf_counter()
        certificate = question().certificate()
        solving = time.perf_counter() - start
        verdict, seconds = timed(partial(expressive.check, certificate), 1)
        agree(work, verdict.valid, True)
        note = f"solved in {solving:.1f} s"
        yield Row(work, seconds, under=max(5, round(5 * solving, 1)), note=note)
    net, seconds = timed(lambda: build(expressive.Network(**resnet50())), 1)
    yield Row("the graph of ResNet-50 at 224×224", seconds, note=f"{net.parameters:,} weights")
