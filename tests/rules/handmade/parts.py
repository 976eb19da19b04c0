"""What several makers of evidence need."""

from ..subject import Subject

PRIME = 2_097_143


def small_weights(subject):
    low, high = subject.rng.choice([(-9, 9), (-2, 5), (-1, 1)])
    weights = subject.weights(lambda: subject.rng.randint(low, high))
    return weights | {"F": subject.random_features()} if subject.rng.random() < 0.2 else weights


def square_lines(subject, rows, side):
    """The inputs of a square submatrix."""
    side = min(side, subject.side(rows))
    return {
        key: [list(line) for line in subject.rng.sample(subject.random_inputs(length, 2 * side), side)]
        for key, length in (("row_inputs", len(rows)), ("column_inputs", subject.size - len(rows)))
    }


def pooling_nodes(subject):
    """In a tree, a matrix of the unshared network reads each node but the root."""
    net = subject.net
    shapes = (
        Subject(net.replace(shared=False)).shapes if net.shared and "layer" not in net else subject.shapes
    )
    return max(sum(map(len, shapes)) - subject.size, 1)
