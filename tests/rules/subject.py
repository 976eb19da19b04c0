"""A network under brute force: weights to try, and the scores and ranks that they give."""

import random
from functools import cached_property
from itertools import product

import brute
import flint
import numpy as np
import short

WHOLE_ENTRIES = 729  # A larger grid is only sampled.
SAMPLE_SIDE = 14
PRIME = 2**61 - 1
BALL_BITS = 1500  # Of a score under a smooth activation.

# A rectifier or a maximum reaches a high rank only for a few weights, and each kind of tie is a special case.
DRAWS = [
    lambda rng: rng.randint(-(10**6), 10**6),
    lambda rng: rng.randint(-30, 99),
    lambda rng: rng.randint(-70, 99),
    lambda rng: rng.randint(1, 99),
    lambda rng: rng.choice([-1, 1, 1]) * 3 ** rng.randrange(9),
    lambda rng: rng.randint(-1, 1),
    lambda rng: rng.choice([0, 0, 1, 2]),
    lambda rng: flint.fmpq(rng.randint(-60, 99), 47),
]


class Subject:
    def __init__(self, net):
        self.net, self.keys = net, net.describe()
        self.size, self.templates = net.size, net.templates
        self.entries = self.templates**self.size
        self.rng = random.Random(repr(self.keys))
        self.shapes = brute.weight_shapes(self.keys)
        self.parameters = sum(rows * columns for slot in self.shapes for rows, columns in slot)

    def weights(self, draw):
        *layers, [output] = [
            [[[draw() for _ in range(columns)] for _ in range(rows)] for rows, columns in slot]
            for slot in self.shapes
        ]
        return {"layers": layers, "output": output}

    def drawn_weights(self, count):
        """Weights of each kind in turn. The first are generic."""
        if self.net.weight_bits:
            filler, entries = short.Filler(self.net, self.rng), short.entries(self.net)
            yield from (filler.weights(lambda: self.rng.choice(entries)) for _ in range(count))
            return
        for turn in range(count):
            draw = DRAWS[turn % len(DRAWS)]
            yield self.weights(lambda draw=draw: draw(self.rng))

    def random_features(self):
        return [[self.rng.randint(-9, 9) for _ in range(self.templates)] for _ in range(self.templates)]

    @cached_property
    def trials(self):
        """The weights against which a fact about all weights is held. Some have an F."""
        plain = list(self.drawn_weights(2 * len(DRAWS)))
        featured = [weights | {"F": self.random_features()} for weights in plain[:4]]
        return [Trial(self, weights) for weights in plain + featured if self.allows(weights)]

    def allows(self, weights):
        return self.net.weight_bits is None or short.are_short(self.net, weights)

    def side(self, rows):
        return self.templates ** min(len(rows), self.size - len(rows))

    def random_inputs(self, length, count):
        """So many different inputs of some patches, or all that there are."""
        total = self.templates**length
        if total <= count:
            return list(product(range(self.templates), repeat=length))
        inputs = {}
        while len(inputs) < count:
            inputs[tuple(self.rng.choices(range(self.templates), k=length))] = None
        return list(inputs)

    def one_hot(self, inputs):
        return np.eye(self.templates, dtype=int)[np.array(inputs)].tolist()

    def real_inputs(self, length, count):
        vectors = self.rng.choices(range(-999, 1000), k=count * length * self.templates)
        return np.reshape(vectors, (count, length, self.templates)).tolist()

    def dimension(self, inputs, with_features):
        """The rank of a polynomial network's Jacobian, for all scores on these inputs, at random weights.

        A step of p in some direction changes an integer polynomial by p times its derivative, modulo p².
        """
        count = self.parameters + self.templates**2
        point = [self.rng.randrange(PRIME) for _ in range(count)]

        def scores(numbers):
            left = iter(numbers)
            weights = self.weights(left.__next__)
            if with_features:
                weights["F"] = [[next(left) for _ in range(self.templates)] for _ in range(self.templates)]
            return Trial(self, weights).scores(inputs).ravel()

        start, derivatives = scores(point), []
        while flint.nmod_mat(derivatives, PRIME).rank() == len(derivatives):
            moved = scores([number + PRIME * self.rng.randrange(PRIME) for number in point])
            steps = (moved - start) / PRIME
            derivatives.append([int(step.p) * pow(int(step.q), -1, PRIME) % PRIME for step in steps])
        return len(derivatives) - 1


class Trial:
    """A network with weights. An input gives a vector to each patch, which is one-hot on the grid."""

    def __init__(self, subject, weights):
        self.subject, self.weights, self.ranks = subject, weights, {}
        self.run = brute.Pass(subject.keys, weights)

    def before_output_activation(self):
        plain = Trial(self.subject, self.weights)
        plain.run.net["output_activation"] = "linear"
        return plain

    def patches(self, inputs):
        vectors = np.array(inputs, dtype=object) * flint.fmpq(1)
        if "F" in self.weights:
            vectors = vectors @ brute._matrix(self.weights["F"], (self.subject.templates,) * 2)
        return list(vectors.swapaxes(0, 1))

    def scores(self, inputs):
        """An array [input, output]."""
        return self.run.all_scores(self.patches(inputs))

    def on_templates(self, inputs):
        return self.scores(self.subject.one_hot(inputs))

    @cached_property
    def tensor(self):
        """The first score on the whole grid."""
        subject = self.subject
        inputs = subject.random_inputs(subject.size, subject.entries)
        return self.on_templates(inputs)[:, 0].reshape([subject.templates] * subject.size)

    def matrix(self, rows, lefts, rights):
        """The first score, where each left input has a vector for each row patch, in their order."""
        order = sorted(range(self.subject.size), key=lambda patch: patch not in rows)
        places = np.argsort(order)
        joined = [[*left, *right] for left in lefts for right in rights]
        return self.scores([[each[k] for k in places] for each in joined])[:, 0].reshape(len(lefts), -1)

    def rank(self, rows):
        """The rank of the matricization or, on a large grid, of a random submatrix."""
        subject, rows = self.subject, tuple(sorted(rows))
        if rows not in self.ranks:
            if subject.entries <= WHOLE_ENTRIES:
                moved = np.moveaxis(self.tensor, rows, range(len(rows)))
                matrix = moved.reshape(subject.templates ** len(rows), -1)
            else:
                sides = [subject.random_inputs(n, SAMPLE_SIDE) for n in (len(rows), subject.size - len(rows))]
                matrix = self.matrix(
                    rows, *([subject.one_hot(x) if x else [] for x in side] for side in sides)
                )
            self.ranks[rows] = rank(matrix)
        return self.ranks[rows]


def is_zero(values):
    """Whether no value is certainly different from 0. A value is a rational or a ball."""
    return not any(abs(value) > 0 for value in np.ravel(values))


def rank(matrix):
    """Exact for rationals. For balls, the number of pivots that are certainly not zero."""
    if not any(isinstance(entry, flint.arb) for entry in matrix.flat):
        return flint.fmpq_mat(matrix.tolist()).rank()
    pivots = [(abs(entry), *at) for at, entry in np.ndenumerate(matrix) if abs(entry) > 0]
    if not pivots:
        return 0
    _, row, column = max(pivots, key=lambda pivot: flint.arb(pivot[0]).mid())
    rest = matrix - np.outer(matrix[:, column], matrix[row]) / matrix[row, column]
    rest = np.delete(np.delete(rest, row, axis=0), column, axis=1)
    return 1 + (rank(rest) if rest.size else 0)
