"""Imported models

Each row is one run of a command in a fresh process, imports included. The LeNet has random float32 weights,
and its templates are 8 random 7×7 blocks. The `light` files ship in the `onnx` package, under
`backend/test/data/light`. Any others are from the folder that the variable `EXPRESSIVE_MODELS` names: here,
six files of the Marabou project (NeuralNetworkVerification/Marabou, `resources/onnx`). The times include the
comparison with onnxruntime and writing the certificate.
"""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import Row, agree, peak_memory, timed

LENET = """
<ir_version: 8, opset_import: ["": 17]>
lenet (float[batch, 1, 28, 28] x) => (float[batch, 10] y) {
    c0 = Conv<pads = [2, 2, 2, 2]>(x, w0, b0)  r0 = Relu(c0)
    p0 = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(r0)
    c1 = Conv(p0, w1, b1)  r1 = Relu(c1)
    p1 = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(r1)
    flat = Flatten(p1)
    g2 = Gemm<transB = 1>(flat, w2, b2)  r2 = Relu(g2)
    g3 = Gemm<transB = 1>(r2, w3, b3)  r3 = Relu(g3)
    y = Gemm<transB = 1>(r3, w4, b4)
}
"""


def save_lenet(path, generator):
    import onnx

    model = onnx.parser.parse_model(LENET)
    for layer, shape in enumerate([(6, 1, 5, 5), (16, 6, 5, 5), (120, 400), (84, 120), (10, 84)]):
        for name, size in ((f"w{layer}", shape), (f"b{layer}", shape[:1])):
            values = generator.uniform(-1, 1, size) / np.sqrt(np.prod(shape[1:]))
            model.graph.initializer.append(onnx.numpy_helper.from_array(values.astype("f4"), name))
    onnx.save(model, path)


def command(folder, *words):
    """A command's JSON answer, its time and its peak memory."""
    answer = folder / "answer.json"
    source = (
        "import io; from contextlib import *; from expressive.cli import main\n"
        f"with open({str(answer)!r}, 'w') as out, redirect_stdout(out), redirect_stderr(io.StringIO()):\n"
        f"    with suppress(SystemExit): main({[*map(str, words), '--json']!r})"
    )
    memory, seconds = timed(lambda: peak_memory(source), 1)
    return json.loads(answer.read_text()), seconds, memory


def lenet_rows(folder):
    generator, model, blocks = np.random.default_rng(0), folder / "lenet.onnx", folder / "blocks.npy"
    save_lenet(model, generator)
    np.save(blocks, generator.random((8, 7, 7), "f4"))
    line = ("rank", model, "--rows", "left-right", "--template-file", blocks)
    found, seconds, memory = command(folder, *line)
    agree("LeNet", found["submatrix"], [64, 64])
    note = f"rank ≥ {found['lower']}"
    yield Row("LeNet, 28×28: `rank` on a 64×64 submatrix", seconds, memory=memory, note=note, under=30)
    command(folder, *line, "--certificate", folder / "proof.json")
    checked, seconds, memory = command(folder, "check", folder / "proof.json")
    agree("LeNet's certificate", checked["valid"], True)
    yield Row("LeNet: `check` of that minor", seconds, memory=memory, note="valid", under=15)


def report_rows(folder, path):
    found, seconds, memory = command(folder, "analyze", path, "--certificate", folder / "proof.json")
    agree(path.name, found.get("error"), None)
    bounds = (found["ranks"]["left-right"][side] for side in ("lower", "upper"))
    note = "left-right rank {} to {}".format(*map(magnitude, bounds))
    under, fits = (10, 600) if "vgg19" in path.name else (30, 2048)
    yield Row(f"`analyze {path.name}`", seconds, memory=memory, note=note, under=under, fits=fits)
    checked, seconds, memory = command(folder, "check", folder / "proof.json")
    agree(f"the certificate of {path.name}", checked["valid"], True)
    yield Row("its `check`", seconds, memory=memory, note="valid")


def magnitude(digits):
    return digits if len(digits) < 7 else f"10^{len(digits) - 1}"


def rows():
    import onnx

    paths = sorted(Path(onnx.__file__).parent.glob("backend/test/data/light/*.onnx"))
    if "EXPRESSIVE_MODELS" in os.environ:
        paths += sorted(Path(os.environ["EXPRESSIVE_MODELS"]).glob("*.onnx"))
    with TemporaryDirectory() as folder:
        yield from lenet_rows(Path(folder))
        for path in paths:
            yield from report_rows(Path(folder), path)
