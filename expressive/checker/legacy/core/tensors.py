"""A grid tensor that a statement spells out, as the list of its entries, first patch slowest."""

from typing import Any

from .batches import cleared
from .graph import Net
from .meter import spend
from .reader import Number, indices, items, number, require
from .vectors import elimination_steps, read_prime, vectors_for
from .words import digest


def read_tensor(net: Net, data: Any) -> list[Number]:
    entries = [data]
    for _ in range(net.size):
        entries = [entry for line in entries for entry in items(line, net.templates)]
    spend(len(entries))
    return list(map(number, entries))


def describe(entries: list[Number]) -> str:
    """A small tensor in full, and a large one by a digest of its entries in hexadecimal, such as `-1f/2`."""
    if len(entries) <= 16 and all(max(abs(x.numerator), x.denominator) < 10**6 for x in entries):
        return f"the tensor with the entries {', '.join(map(str, entries))}"
    text = " ".join(f"{x.numerator:x}/{x.denominator:x}" for x in entries)
    return f"the tensor in the certificate ({len(entries)} entries, digest {digest(text)})"


def offsets(net: Net, patches: Any) -> list[int]:
    """The index of each input that is off template 0 only at these patches."""
    found = [0]
    for patch in sorted(patches):
        step = net.templates ** (net.size - 1 - patch)
        found = [index + template * step for index in found for template in range(net.templates)]
    return found


def matricize(net: Net, entries: list[Number], rows: frozenset[int]) -> list[list[int]]:
    """The matricization, times the least common denominator of its entries."""
    integers, columns = cleared(entries)[0], offsets(net, set(range(net.size)) - rows)
    return [[integers[row + column] for column in columns] for row in offsets(net, rows)]


def nonsingular_side(matrix: list[list[int]], submatrix: Any) -> int:
    """The side of a submatrix [rows, columns, prime], once it is seen to be non-singular."""
    rows, columns, modulus = items(submatrix, 3)
    prime, side = read_prime(modulus), len(items(rows))
    spend(side**2)
    vectors, places = vectors_for(elimination_steps(side)), indices(columns, len(matrix[0]), side)
    lines = [vectors.vector([matrix[i][j] % prime for j in places]) for i in indices(rows, len(matrix))]
    require(vectors.is_nonsingular(lines, prime), "the minor is singular")
    return side
