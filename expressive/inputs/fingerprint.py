"""A hash of a question, from which its primes are drawn."""

import json
from hashlib import sha256

import numpy as np

from expressive.checker.description.description import Description
from expressive.checker.exact import digits
from expressive.checker.graph.weights import Matrix, Sparse, Weights
from expressive.inputs.values import exact


def fingerprint(seed: int, net: Description, weights: Weights | None = None) -> int:
    """A seed that cannot be known before the network and the weights are.

    A failure bound assumes that the input was chosen without knowing the primes. From the seed alone, anyone
    could work them out, and then choose weights or an operator's numbers that are multiples of them.
    """
    keys = {key: value for key, value in net.items() if key != "name"}
    digest = sha256(json.dumps([str(seed), keys], sort_keys=True).encode())
    if weights is None:
        return int.from_bytes(digest.digest())
    hashes: dict[int, bytes] = {}  # One matrix may stand at many positions.
    features = () if weights.F is None else (weights.F,)
    for layer in (*weights.matrices, features):
        digest.update(b"layer")
        for matrix in layer:
            if id(matrix) not in hashes:
                hashes[id(matrix)] = sha256(_content(matrix)).digest()
            digest.update(hashes[id(matrix)])
    return int.from_bytes(digest.digest())


def _content(matrix: Matrix) -> bytes:
    if isinstance(matrix, Sparse):
        cells = [(out, into, digits(value)) for out, into, value in matrix.cells]
        return str((digits(matrix.fill), cells)).encode()
    if matrix.dtype == object:
        return " ".join(digits(exact(value)) for value in matrix.flat).encode()
    return matrix.dtype.str.encode() + np.ascontiguousarray(matrix).tobytes()
