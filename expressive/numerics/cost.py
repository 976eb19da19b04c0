"""What running a network costs, so that work which would take hours is never started."""

from math import log2

from expressive.checker.arithmetic.arithmetic import Array
from expressive.checker.graph.graph import Graph
from expressive.checker.operators.terms import degree
from expressive.errors import ExpressiveError

EXACT_STEPS = 2**34  # A step is about a nanosecond.
_MOST_PRODUCTS, _MOST_EXACT_PRODUCTS = 2**27, 2**22
_MOST_DOUBLINGS = 5  # Of a number's length, by activations such as z*z.
_DIGIT = 30  # The bits in a digit of Python's integers.


class TooCostly(ExpressiveError):
    """Exact numbers would take too long. Residues may still serve."""

    def __init__(self, message: str = "these weights make exact numbers that are too large.") -> None:
        super().__init__(message)


def work_scale(max_side: int) -> float:
    """A side above the default also buys more of all other work."""
    return max(1, max_side / 4096) ** 2


def products(graph: Graph) -> int:
    """The multiplications by a weight in one score."""
    return sum(node.products for node in graph.linears)


def live_values(graph: Graph) -> int:
    """The values of the largest layer, which a pass holds at once for each input."""
    return max(max(node.size * node.channels, *node.inputs) for node in graph.linears)


def is_runnable(graph: Graph, max_side: int) -> bool:
    """Whether there is time for all the matrices, and memory for the largest."""
    largest = max(slot.channels * max(slot.inputs) for slot in graph.slots)
    return max(products(graph), 8 * largest) <= _MOST_PRODUCTS * work_scale(max_side)


def suits_integers(graph: Graph) -> bool:
    """Whether exact integers are worth a try. If not, residues and floats run the network far sooner."""
    growth = sum(log2(max(degree(node.activation.term), 1)) for node in graph.maps)
    return growth <= _MOST_DOUBLINGS and products(graph) <= _MOST_EXACT_PRODUCTS


class Meter:
    """The exact work that is left for one question."""

    def __init__(self) -> None:
        self.steps: float = EXACT_STEPS

    def multiply(self, count: int, left: tuple[Array, int], right: tuple[Array, int]) -> None:
        """Pay ahead for so many products, at the cost of Karatsuba's method, or raise TooCostly."""
        short, long = sorted((_digits(*left), _digits(*right)))
        self.steps -= count * (100 + 3 * long * short**0.585)
        if self.steps < 0:
            raise TooCostly


def _digits(values: Array, denominator: int) -> int:
    """The size of exact numbers, judged from a few of them."""
    some = values.flat[:: values.size // 7 + 1].tolist()
    return int(max(denominator, *map(abs, some))).bit_length() // _DIGIT + 1
