"""ONNX and PyTorch, in and out. Both are imported on first use.

A *reading* is a model as a network: `model` holds it, and `answers` says what it proves of the model.

- `onnx_in` makes a reading, and compares it with its source. `torch_in` traces a module to ONNX first.
- `onnx_file` opens a file, `layout` finds its input's positions, and `runtime` runs any model as it is.
- `onnx_graph` takes the nodes in turn. `walk` is the state between two, with the graph's `constants`.
- `operators`, `pointwise` and `recurrent` read each node as `drafts`, which become a network's `tables`.
- `roles`, `freedom` and `differences` find the weights that are not free, and what follows from that.

An *export* is a network as a model. `export` has its numbers, and `program` its operators. `onnx_out` and
`torch_out` write those out, and know such a model again.
"""

from collections.abc import Callable
from contextvars import ContextVar

# Whoever sets this is told how each model was read. Otherwise only the cautions are raised, as warnings.
listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)
