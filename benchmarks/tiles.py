"""Ranks that short weights reach.

The lower end under `weight_bits`, between the left and the right half, as its base-2 logarithm. The CNN has
32x32 patches, 3 templates, 16 channels, shared 3x3 kernels and max pooling. The MLP has 64 patches, 2
templates, and two layers of 32 ReLUs with biases. Times are CPU times of `rank` and of `check`.
"""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.tightness import VGG_19, measure

CNN = {"patches": "32x32", "templates": 3, "channels": 16, "kernel": 3, "pooling": "max", "shared": True}
MLP = {"patches": 64, "templates": 2, "channels": 32, "kernel": ["full", 1], "pooling": "none", "bias": True}


def rows() -> Iterator[dict[str, str]]:
    import onnx

    from expressive import Network, read_model

    resnet = read_model(Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx").network
    vgg = Network(**{"patches": "224x224", "templates": 3, "shared": True, "bias": True} | VGG_19)
    for name, network, bits, target in [
        ("the CNN", Network(**CNN), 2, 100),
        ("the CNN", Network(**CNN), 8, 200),
        ("ResNet-50", resnet, 2, 1500),
        ("VGG-19", vgg, 2, 700),
        ("the MLP", Network(**MLP), 8, 32),
    ]:
        found = measure(network.replace(weight_bits=bits), "left-right")
        yield {
            "network": name,
            "bits of a weight": str(bits),
            "lower end": f"{found.lower:,.1f}",
            "target": f"{target:,}: {'met' if found.lower >= target else 'missed'}",
            "answer, check": f"{found.solving:.1f} s, {found.checking:.1f} s",
        }
