"""The state between two operators of an ONNX graph."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import onnx

from expressive.checker.wiring.nodes import Indices, Shape
from expressive.errors import ExpressiveError, quoted
from expressive.interop.constants import Constants, attributes
from expressive.interop.drafts import Draft
from expressive.interop.entries import Entries
from expressive.interop.layout import Layout


class Walk:
    """`tensors` has the entries of each tensor that depends on the input, for a batch of one.

    `node` is the operator in hand, and `given` its attributes. `batch` is the model's own batch size.
    """

    node: onnx.NodeProto
    given: dict[str, Any]

    def __init__(self, constants: Constants, layout: Layout, batch: int) -> None:
        self.constants, self.layout, self.batch = constants, layout, batch
        self.entries, self.tensors = Entries(), dict[str, Any]()
        self.notes: dict[str, None] = {}
        self.steps = 0
        self.uses_layout = False  # Whether some operator tells the positions from the channels.
        self.slides_over: Shape | None = None  # What the last such operator read, as [channel, *positions].

    def begin(self, name: str, batched: bool) -> None:
        numbers = self.entries.add(Draft((), self.layout.channels, self.layout.shape))
        tensor = self.layout.arranged(numbers[None])
        self.tensors[name] = tensor if batched else tensor[0]

    def enter(self, node: onnx.NodeProto) -> None:
        self.node, self.given = node, attributes(node)
        self.steps += 1

    def operand(self, index: int) -> str:
        return str(self.node.input[index]) if index < len(self.node.input) else ""

    def data(self, index: int = 0) -> Indices:
        if self.operand(index) not in self.tensors:
            raise ExpressiveError(f"its input number {index + 1} must be computed from the model's input.")
        return np.asarray(self.tensors[self.operand(index)])

    def constant(self, index: int) -> str:
        if self.operand(index) not in self.constants:
            raise ExpressiveError(f"its input {quoted(self.operand(index))} must be a constant.")
        return self.operand(index)

    def setting(self, name: str, index: int, default: Any) -> Any:
        """A value that older opsets give as an attribute, and newer ones as an input."""
        if self.operand(index):
            return self.constants.value(self.constant(index))
        return self.given.get(name, default)

    def origin(self) -> tuple[Hashable, ...]:
        """What the operator in hand does with which constants."""
        constants = (name in self.constants and self.constants.origin(name) for name in self.node.input)
        return self.node.op_type, *constants, *map(self.given.get, ("transA", "transB", "alpha", "beta"))

    def add(self, draft: Draft) -> Indices:
        """The entries of a draft that the operator in hand makes."""
        return self.entries.add(replace(draft, operators=(self.node.op_type,)))

    def note(self, text: str) -> None:
        self.notes[text] = None
