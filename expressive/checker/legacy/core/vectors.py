"""Bulk work on integers, in plain Python."""

from collections.abc import Callable, Sequence
from itertools import chain, repeat
from operator import add, mul
from typing import Any

from .meter import spend

LANE = 64  # Bits for each entry of a packed row: room for 2**22 products of residues below 2**21.


class Vectors:
    """Operations on vectors of integers, which are lists here. A lent library has the same methods.

    No result has more than `bits` bits before it is reduced modulo the `prime`, if there is one.
    """

    def gain(self, task: str, bits: int) -> int:
        """How many times faster than plain Python the method with this name is."""
        return 1

    def comparable(self, residues: Any) -> Any:
        """Numbers that are these residues and can also be compared, if the library has such."""
        return None

    def vector(self, integers: Sequence[int]) -> Any:
        return list(integers)

    def integers(self, vector: Any) -> list[int]:
        return list(vector)

    def bits(self, vector: Any) -> int:
        return int(max(max(vector), -min(vector)).bit_length())

    def joined(self, vectors: Sequence[Any]) -> Any:
        return list(chain.from_iterable(vectors))

    def places(self, starts: Sequence[int], offsets: Sequence[int]) -> Any:
        return [start + offset for start in starts for offset in offsets]

    def pick(self, vector: Any, places: Any) -> Any:
        return list(map(vector.__getitem__, places))

    def each(
        self, operation: Callable[[int, int], int], xs: Any, ys: Any, bits: int, prime: int | None
    ) -> Any:
        """`add`, `mul` or `max`, entry by entry. `ys` may be one integer for all entries."""
        results = map(operation, xs, repeat(ys) if isinstance(ys, int) else ys)
        return [x % prime for x in results] if prime else list(results)

    def product(
        self, matrix: list[list[int]], vectors: Sequence[Any], bits: int, prime: int | None
    ) -> list[Any]:
        """For each row of the matrix, that combination of the vectors."""
        results = []
        for row in matrix:
            factors, used = [x for x in row if x], [vector for x, vector in zip(row, vectors) if x]
            if len(used) > 4:
                total = [sum(map(mul, factors, entries)) for entries in zip(*used)]
            else:
                total = [0] * len(vectors[0])
                for factor, vector in zip(factors, used):
                    total = list(map(add, total, map(mul, vector, repeat(factor))))
            results.append([x % prime for x in total] if prime else total)
        return results

    def is_nonsingular(self, matrix: Sequence[Any], prime: int) -> bool:
        """Gaussian elimination. A row is one long integer, first entry lowest, so row operations are fast."""
        rows, lane = [_packed([x % prime for x in row]) for row in matrix], 2**LANE - 1
        while rows:
            spend(len(rows) ** 2 * 3 // 25)
            found = next((i for i, row in enumerate(rows) if (row & lane) % prime), None)
            if found is None:
                return False
            first, *rest = _unpacked(rows[found], len(rows))
            del rows[found]
            scale = -pow(first, -1, prime)
            pivot = _packed([x * scale % prime for x in rest])
            rows = [(row >> LANE) + (row & lane) % prime * pivot for row in rows]
        return True


def _packed(entries: list[int]) -> int:
    return int.from_bytes(b"".join(x.to_bytes(LANE // 8, "little") for x in entries), "little")


def _unpacked(row: int, length: int) -> list[int]:
    step = LANE // 8
    data = row.to_bytes(length * step, "little")
    return [int.from_bytes(data[at : at + step], "little") for at in range(0, len(data), step)]
