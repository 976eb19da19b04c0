"""The tensors of an ONNX graph that do not depend on its input. Large ones are computed only on demand."""

from collections.abc import Hashable
from math import prod

import numpy as np
import onnx
from onnx import helper, numpy_helper

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.weights import MAX_DENSE
from expressive.checker.wiring.nodes import Shape
from expressive.errors import ExpressiveError, quoted
from expressive.interop.onnx_file import STANDARD_DOMAINS, exact_session, opset_of

MAX_ENTRIES = 2**26
_SMALL = 64  # Shapes, axes and pads have no more entries than this.
_RANDOM = ("Random", "Bernoulli", "Multinomial", "Dropout")


def check_size(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise ExpressiveError(f"its output has more than {MAX_ENTRIES:,} entries, which is the limit.")


def is_foldable(node: onnx.NodeProto) -> bool:
    """Whether the node's outputs follow from its listed inputs. A subgraph may read other tensors."""
    return (
        node.domain in STANDARD_DOMAINS
        and onnx.defs.has(node.op_type)
        and not node.op_type.startswith(_RANDOM)
        and not any(attribute.HasField("g") or attribute.graphs for attribute in node.attribute)
    )


def tensor_value(tensor: onnx.TensorProto, folder: str | None) -> Array:
    """A stored tensor. `folder` holds the model's external data files."""
    if tensor.data_location != onnx.TensorProto.EXTERNAL:
        return numpy_helper.to_array(tensor)
    file = quoted({entry.key: entry.value for entry in tensor.external_data}.get("location"))
    if folder is None:
        raise ExpressiveError(f"the weights are in the file {file}. Pass the model's path instead.")
    copy = onnx.TensorProto()  # Loading changes the tensor.
    copy.CopyFrom(tensor)
    try:
        return numpy_helper.to_array(copy, folder)
    except (OSError, ValueError, onnx.checker.ValidationError) as fault:
        raise ExpressiveError(
            f"cannot read the external data file {file}. Keep it whole, beside the model. ({fault})"
        ) from None


class Constants:
    """Shapes come from onnx's inference, and values from onnxruntime. `dtype` is the data's float type."""

    def __init__(self, proto: onnx.ModelProto, folder: str | None, dtype: np.dtype) -> None:
        self.opset, self.folder = opset_of(proto), folder
        self.dtype = dtype if dtype.kind == "f" else np.dtype(np.float32)
        self._makers: dict[str, onnx.TensorProto | onnx.NodeProto] = {}
        self._types: dict[str, onnx.TypeProto] = {}
        self._small: dict[str, Array] = {}  # The values that are kept once they are computed.
        for tensor in proto.graph.initializer:
            self.store(tensor.name, tensor)

    def __contains__(self, name: str) -> bool:
        return name in self._makers

    def store(self, name: str, tensor: onnx.TensorProto) -> None:
        self._makers[name] = tensor
        self._types[name] = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)

    def add(self, node: onnx.NodeProto) -> None:
        """Take a foldable node whose inputs are all constants."""
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            return self.store(node.output[0], node.attribute[0].t)
        types = {name: self._types[name] for name in node.input if name}
        data = {
            name: numpy_helper.from_array(self.value(name), name)
            for name, kind in types.items()
            if kind.tensor_type.elem_type == onnx.TensorProto.INT64 and self.size(name) <= _SMALL
        }
        schema = onnx.defs.get_schema(node.op_type, self.opset)
        opsets = [helper.make_opsetid("", self.opset)]
        self._types |= onnx.shape_inference.infer_node_outputs(schema, node, types, data, None, opsets)
        self._makers |= dict.fromkeys(filter(None, node.output), node)
        if node.op_type == "SplitToSequence":  # Its parts are computed when SequenceAt picks one.
            return None
        if not all(map(self._has_shape, filter(None, node.output))):  # It depends on values.
            for name, value in zip(node.output, self.run(node, {})):
                self.store(name, numpy_helper.from_array(value))

    def _has_shape(self, name: str) -> bool:
        kind = self._types.get(name, onnx.TypeProto()).tensor_type
        return kind.HasField("shape") and all(side.HasField("dim_value") for side in kind.shape.dim)

    def is_stored(self, name: str) -> bool:
        return isinstance(self._makers.get(name), onnx.TensorProto)

    def value_or_none(self, name: str) -> Array | None:
        """The value, or None if it cannot be had, as when its data file is missing."""
        try:
            return self.value(name)
        except ExpressiveError:
            return None

    def element_type(self, name: str) -> int:
        return int(self._types[name].tensor_type.elem_type)

    def shape(self, name: str) -> Shape:
        return tuple(side.dim_value for side in self._types[name].tensor_type.shape.dim)

    def size(self, name: str) -> int:
        return prod(self.shape(name))

    def value(self, name: str) -> Array:
        if name in self._small:
            return self._small[name]
        maker, size = self._makers[name], self.size(name)
        if size > MAX_DENSE:
            raise ExpressiveError(f"{quoted(name)} has {size:,} entries. The limit is {MAX_DENSE:,}.")
        if isinstance(maker, onnx.TensorProto):
            value = tensor_value(maker, self.folder)
        elif maker.op_type == "Identity":
            value = self.value(maker.input[0])
        elif maker.op_type == "ConstantOfShape" and maker.attribute:  # This takes no memory.
            value = np.broadcast_to(numpy_helper.to_array(maker.attribute[0].t).reshape(()), self.shape(name))
        else:
            value = self.run(maker, {})[list(maker.output).index(name)]
        if size <= _SMALL:
            self._small[name] = value
        return value

    def origin(self, name: str, up_to_transpose: bool = False) -> Hashable:
        """Equal for constants that are made in the same way of the same stored weights.

        With `up_to_transpose`, a matrix and its transpose count as the same.
        """
        maker = self._makers.get(name)
        if not isinstance(maker, onnx.NodeProto) or maker.op_type == "ConstantOfShape":
            # Axes and shapes count by their values, and weights by their names.
            is_setting = maker is not None and self.element_type(name) == onnx.TensorProto.INT64
            return self.value(name).tobytes() if is_setting else name
        if maker.op_type == "Identity" or (maker.op_type == "Transpose" and up_to_transpose):
            return self.origin(maker.input[0], up_to_transpose)
        inputs = tuple(self.origin(each, up_to_transpose) for each in maker.input)
        return hash((maker.op_type, str(maker.attribute), list(maker.output).index(name), inputs))

    def floats(self, name: str) -> Array:
        return self.value(name).astype(np.float64)

    def run(self, node: onnx.NodeProto, given: dict[str, Array]) -> list[Array]:
        """The node's outputs, with `given` for some of its inputs. A sequence comes as a list of arrays."""
        if node.op_type == "SequenceAt":
            sequence, position = node.input
            parts = given[sequence] if sequence in given else self.value(sequence)
            return [parts[int(self.value(position))]]
        values = {name: given[name] if name in given else self.value(name) for name in node.input if name}
        stored = [numpy_helper.from_array(np.asarray(value), name) for name, value in values.items()]
        graph = helper.make_graph([node], "constant", [], [], stored)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)])
        return exact_session(model, None, node.output)({})
