"""Short weights for brute force: all of them, random ones, and the judge of a bracket."""

import random
from fractions import Fraction
from itertools import product

import brute

import expressive
from expressive.checker.graph.graph import build

# A ReLU's rank depends on where its kink lies, so these are on and between the integers that a unit takes.
BIASES = [Fraction(halves, 2) for halves in range(-6, 13)] + [Fraction(1, 7), Fraction(-22, 7)]


def entries(net):
    return range(-(2 ** (net.weight_bits - 1)), 2 ** (net.weight_bits - 1))


def layout(net):
    """For each hidden entry of the weights, the shapes of its matrices and whether they end with a bias."""
    without_bias = {node.slot for node in build(net).linears if not node.bias}
    return [(shapes, slot not in without_bias) for slot, shapes in enumerate(brute.weight_shapes(net)[:-1])]


def count_short(net):
    return sum(rows * (columns - bias) for shapes, bias in layout(net) for rows, columns in shapes)


class Filler:
    """Writes weights in their JSON form, with random biases and a random output map."""

    def __init__(self, net, rng):
        self.layout, self.rng = layout(net), rng
        [self.output] = brute.weight_shapes(net)[-1]

    def weights(self, short):
        """`short()` gives each entry of a hidden matrix."""

        def row(columns, bias):
            biases = [str(self.rng.choice(BIASES))] if bias else []
            return [short() for _ in range(columns - bias)] + biases

        layers = [
            [[row(columns, bias) for _ in range(rows)] for rows, columns in shapes]
            for shapes, bias in self.layout
        ]
        rows, columns = self.output
        output = [[self.rng.randint(-9999, 9999) for _ in range(columns)] for _ in range(rows)]
        return {"layers": layers, "output": output}


def random_weights(net, rng):
    return Filler(net, rng).weights(lambda: rng.choice(entries(net)))


def are_short(net, weights):
    run = brute.Pass(net, weights)
    return "F" not in weights and all(
        value.q == 1 and int(value.p) in entries(net)
        for slot, (shapes, bias) in enumerate(layout(net))
        for position, shape in enumerate(shapes)
        for value in run.matrix(slot, position, shape)[:, : shape[1] - bias].flat
    )


def largest_rank(net, rows, rng):
    """Over all short weights. With biases, each is tried with three choices of them."""
    filler, keys = Filler(net, rng), net.describe()
    tries = 3 if any(bias for _, bias in filler.layout) else 1
    return max(
        brute.rank(keys, filler.weights(iter(choice).__next__), rows)
        for choice in product(entries(net), repeat=count_short(net))
        for _ in range(tries)
    )


def judged_bracket(net, rows, reached):
    """The bracket, once it is seen to allow a rank that was `reached`, and its witness to be right."""
    found = expressive.rank(net, rows)
    assert found.of == "best" and found.probable is None, (net, rows)
    assert reached <= found.upper, (net, rows, reached)
    if found.lower > reached:
        witness = found.witness().describe()
        assert are_short(net, witness) and brute.rank(net, witness, rows) >= found.lower, (net, rows)
    verdict = expressive.check(found.certificate())
    assert verdict.valid and f"weights of {net.weight_bits} bits" in verdict.statement, (net, rows)
    return found


def tiny_network(seed, most):
    """A network of 2 bits with at most so many short weights, and a partition with two sides."""
    rng = random.Random(seed)
    while True:
        keys = {"patches": rng.choice([2, 2, 3, 4, 5, 6]), "templates": rng.choice([2, 2, 3, 5])}
        keys |= {"channels": rng.choice([1, 1, 2]), "shared": rng.random() < 0.8, "bias": rng.random() < 0.4}
        keys |= {"pooling": rng.choice(["max", "product", "average", "sum", "a + b + a*b"])}
        keys |= {"activation": rng.choice(["relu", "relu", "linear", "abs(z)", "z**3", "max(z, z/10)"])}
        summed = [{"activation": "linear", "pooling": "sum", "window": "global"}, {"pooling": "none"}]
        keys |= rng.choice(
            [{}, {"window": "global"}, {"kernel": 2, "window": "global"}, {"kind": "rnn"}, {"layer": summed}]
        )
        if keys["templates"] ** keys["patches"] > 64:
            continue
        net = expressive.Network(**keys, weight_bits=2)
        if count_short(net) <= most:
            return net, sorted(rng.sample(range(net.size), net.size // 2))
