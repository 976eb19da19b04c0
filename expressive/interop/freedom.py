"""Can training give a constant of the graph any value?

It can if some entries of the parameters, its *drivers*, reach every value of it while all other entries stay
as they are. Drivers survive a rearrangement, a slice, a sum, a product with numbers that are not zero, and
weight normalization. After any other operator we assume that there are none.
"""

from collections.abc import Iterable, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np
import onnx

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.wiring.nodes import Indices
from expressive.errors import quoted
from expressive.interop.constants import Constants, check_size
from expressive.interop.onnx_file import FLOATS, data_inputs
from expressive.interop.roles import FIXED, Roles

_CASTS = ("Cast", "CastLike")
_KEEPING = ("Identity", "Neg", *_CASTS)  # Every entry stays in its place.
_REARRANGING = ("Reshape", "Transpose", "Flatten", "Squeeze", "Unsqueeze", "SplitToSequence")
_PICKING = ("Slice", "Gather", "Split", "SequenceAt", "Expand", "Tile")
_MOVING = (*_KEEPING, *_REARRANGING, *_PICKING)


class TensorPart(NamedTuple):
    """Some `entries` of a stored tensor, or with None all of them."""

    tensor: str
    entries: Indices | None = None


class Dependence(NamedTuple):
    """What a constant `depends` on among the tensors that may vary. Without `drivers`, `limit` says why.

    It is `learned` if one of those tensors is declared to be a parameter.
    """

    depends: tuple[TensorPart, ...]
    drivers: tuple[TensorPart, ...]
    limit: str | None
    learned: bool


def overlap(these: Iterable[TensorPart], those: Sequence[TensorPart]) -> TensorPart | None:
    """The first of these parts that has an entry in common with one of those."""
    for a in these:
        for b in (part for part in those if part.tensor == a.tensor):
            if a.entries is None or b.entries is None or np.isin(a.entries, b.entries).any():
                return a
    return None


def tensor_name(name: str) -> str:
    """The name for a message. A module is traced inside a wrapper, which puts `module.` before it."""
    return quoted(name.removeprefix("module."))


class Freedom:
    """The dependence of each constant of a graph, worked out when it is first asked for."""

    def __init__(self, constants: Constants, nodes: list[onnx.NodeProto], roles: Roles) -> None:
        self.constants, self.roles = constants, roles.tensors
        self._makers = {name: node for node in nodes for name in node.output if name not in roles.tensors}
        self._known: dict[str, Dependence] = {}

    def of(self, name: str) -> Dependence:
        if name not in self._known:
            self._known[name] = self._computed(name) if name in self._makers else self._stored(name)
        return self._known[name]

    def has_no_zero(self, name: str) -> bool:
        value = self.constants.value_or_none(name)
        return value is not None and bool(np.all(value != 0) and np.isfinite(value).all())

    def is_exact(self, name: str) -> bool:
        """Whether nothing is rounded on the way from stored tensors: entries are only moved or masked."""
        node, role = self._makers.get(name), self.roles.get(name, FIXED)
        if node is None or self.constants.is_stored(name):
            return not (role.limit and role.parameters)  # Else an exporter computed it from those.
        if not self.of(name).depends and self._has_only(name, 0):  # Such as the first state of a recurrence.
            return True
        if node.op_type in _MOVING and node.op_type not in _CASTS:
            return self.is_exact(node.input[0])
        if node.op_type == "Mul":
            never_rounds = any(self._has_only(each, 0, 1) for each in node.input)
        elif node.op_type in ("Add", "MatMul"):
            never_rounds = any(self._has_only(each, 0) for each in node.input)
        else:
            never_rounds = node.op_type == "Concat"
        return never_rounds and all(map(self.is_exact, node.input))

    def _has_only(self, name: str, *numbers: int) -> bool:
        value = self.constants.value_or_none(name)
        return value is not None and bool(np.isin(value, numbers).all())

    def _stored(self, name: str) -> Dependence:
        role = self.roles.get(name, FIXED)
        parts = tuple(map(TensorPart, role.parameters or [name])) if role.may_change else ()
        if role.limit:
            return Dependence(parts, (), f"{tensor_name(name)} {role.limit}", role.declared)
        return Dependence(parts, parts, None, role.declared)

    def _computed(self, name: str) -> Dependence:
        node = self._makers[name]
        inputs = [self.of(each) for each in data_inputs(node)]
        depends = tuple(part for each in inputs for part in each.depends)
        if not depends:
            return Dependence((), (), "a constant is fixed", learned=False)
        limit = f"{tensor_name(depends[0].tensor)} passes through {node.op_type}, which may limit its values"
        if node.op_type == "Concat":
            limit = next((each.limit for each in inputs if each.depends and each.limit), limit)
        limited = Dependence(depends, (), limit, any(each.learned for each in inputs))
        if node.op_type in _MOVING and not any(each.depends for each in inputs[1:]):
            return self._moved(node, name) or limited
        drivers = self._drivers(node, name)
        return limited._replace(drivers=drivers, limit=None) if drivers else limited

    def _moved(self, node: onnx.NodeProto, name: str) -> Dependence | None:
        """The dependence after an operator that moves entries. None if it rounds or repeats them."""
        source = self.of(node.input[0])
        if node.op_type in _CASTS and self.constants.element_type(name) not in FLOATS:
            return None
        if node.op_type not in _PICKING or source.limit:
            return source
        numbers, is_stored = self._numbers(name)
        if len(np.unique(numbers)) < numbers.size:
            return None
        if not is_stored:
            return source
        parts = (TensorPart(source.drivers[0].tensor, numbers.ravel()),)
        return source._replace(depends=parts, drivers=parts)

    def _numbers(self, name: str) -> tuple[Array, bool]:
        """Number the entries of the tensor where the moves began, and follow them to this constant.

        The flag says whether that tensor is a parameter as it is stored.
        """
        node = self._makers.get(name)
        if node is None or node.op_type not in _MOVING:
            shape, size = self.constants.shape(name), self.constants.size(name)
            check_size(size)
            is_stored = node is None and not self.roles.get(name, FIXED).parameters
            return np.arange(size, dtype=np.float64).reshape(shape), is_stored
        numbers, is_stored = self._numbers(node.input[0])
        if node.op_type not in _KEEPING:
            numbers = self.constants.run(node, {node.input[0]: numbers})[list(node.output).index(name)]
        return numbers, is_stored

    def _drivers(self, node: onnx.NodeProto, name: str) -> tuple[TensorPart, ...]:
        if node.op_type == "Concat":
            return self._side_by_side(node.input)
        if node.op_type not in ("Add", "Sub", "Mul", "Div"):
            return ()
        orders = [tuple(node.input)] if node.op_type == "Div" else permutations(node.input)
        for lead, other in orders:
            if node.op_type == "Mul" and (drivers := self._normalized(lead, other)):
                return drivers
            is_broadcast = self.constants.size(lead) != self.constants.size(name)
            if not is_broadcast and self._leads(node.op_type, lead, other):
                return self.of(lead).drivers
        return ()

    def _side_by_side(self, names: Sequence[str]) -> tuple[TensorPart, ...]:
        """The drivers of all these constants, if each has some that the others do not depend on."""
        found = [self.of(name) for name in names]
        is_entangled = any(overlap(a.drivers, b.depends) for a, b in permutations(found, 2))
        if is_entangled or any(each.limit for each in found):
            return ()
        return tuple(part for each in found for part in each.drivers)

    def _leads(self, operator: str, lead: str, other: str) -> bool:
        """Whether the operator's result follows `lead` to any value, while `other` stays as it is."""
        if self.of(lead).limit or overlap(self.of(lead).drivers, self.of(other).depends):
            return False
        if operator in ("Add", "Sub"):
            return True
        # Where a file does not say which factor is the parameter, the one with zeros may be a mask.
        return self.has_no_zero(other) and (self.of(lead).learned or self.has_no_zero(lead))

    def _normalized(self, factor: str, quotient: str) -> tuple[TensorPart, ...]:
        """The drivers of g * (v / |v|) or v * (g / |v|), where each norm has a length g of its own."""
        division = self._makers.get(quotient)
        if division is None or division.op_type != "Div":
            return ()
        numerator, norm = division.input
        reduction = self._makers.get(norm)
        if reduction is None or reduction.op_type != "ReduceL2":
            return ()
        direction = reduction.input[0]
        if direction not in (factor, numerator):
            return ()
        length = numerator if direction == factor else factor
        shape = self.constants.shape
        is_aligned = shape(length) == shape(norm) and len(shape(norm)) == len(shape(direction))
        if not (is_aligned or self.constants.size(length) == self.constants.size(norm) == 1):
            return ()
        return self._side_by_side([direction, length])
