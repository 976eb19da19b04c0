"""The state between two operators of an ONNX graph."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import onnx

from expressive.checker.wiring.nodes import Indices, Shape
from expressive.errors import ExpressiveError, quoted
from expressive.interop.constants import attributes
from expressive.interop.drafts import Draft, Term, Use
from expressive.interop.entries import Entries
from expressive.interop.freedom import Freedom, data_inputs
from expressive.interop.layout import Layout


class Walk:
    """`tensors` has the entries of each tensor that depends on the input, for a batch of one.

    `node` is the operator in hand, and `given` its attributes. `batch` is the model's own batch size.
    `uses` has each constant that meets the data, and `weighed` those that are read as weights. Constants
    whose origin is `held` count as fixed at their present values.
    """

    node: onnx.NodeProto
    given: dict[str, Any]

    def __init__(
        self, freedom: Freedom, layout: Layout, batch: int, held: frozenset[Hashable] = frozenset()
    ) -> None:
        self.freedom, self.constants, self.held = freedom, freedom.constants, held
        self.layout, self.batch = layout, batch
        self.uses, self.weighed = dict[Use, str](), set[Use]()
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

    def record_uses(self) -> None:
        for index, name in enumerate(self.node.input):
            if name in self.constants and name in data_inputs(self.node):
                self.uses[Use(self.steps, index)] = name

    def term(self, role: Literal["matrix", "factor", "shift"], index: int) -> Term:
        """This input of the operator in hand, read as weights."""
        self.weighed.add(Use(self.steps, index))
        name = self.constant(index)
        if self.freedom.of(name).limit and role == "matrix" and not self.constants.is_stored(name):
            self.note("Some weights are computed in floating point, and --own-weights takes them as rounded.")
        return Term(role, self.node.op_type, Use(self.steps, index))

    def is_held(self, index: int) -> bool:
        return bool(self.held) and self.constants.origin(self.constant(index)) in self.held

    def is_fixed(self, index: int) -> bool:
        return not self.freedom.of(self.constant(index)).depends or self.is_held(index)

    def is_zero(self, index: int) -> bool:
        value = self.constants.at_hand(self.constant(index))
        return value is not None and not value.any()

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
        """What the operator in hand does with which weights."""
        indices = (index for index in range(len(self.node.input)) if Use(self.steps, index) in self.weighed)
        constants = ((index, self.constants.origin(self.operand(index))) for index in indices)
        return self.node.op_type, *constants, *map(self.given.get, ("transA", "transB", "alpha", "beta"))

    def add(self, draft: Draft) -> Indices:
        """The entries of a draft that the operator in hand makes."""
        return self.entries.add(replace(draft, operators=(self.node.op_type,)))

    def note(self, text: str) -> None:
        self.notes[text] = None
