"""An independent judge: a plain forward pass that shares no code with the package, and random networks."""

import random
from fractions import Fraction
from functools import cache, reduce
from itertools import combinations, count, product
from math import ceil, prod

import flint
import numpy as np

from expressive import ExpressiveError, Network

OPERATORS = {
    "linear": "z",
    "relu": "max(z, 0)",
    "product": "a * b",
    "max": "max(a, b)",
    **dict.fromkeys(["sum", "average", "none"], "a + b"),
}
DEFAULTS = {
    **{"window": 2, "kernel": 1, "stride": 1, "padding": "same", "dilation": 1, "groups": 1, "bias": False},
    **{"pool_stride": None, "pool_padding": 0, "short_windows": True, "count_padding": False},
    "pooling": "none",
}


def _sigmoid(z):
    return 1 / (1 + (-z).exp())


# Far below 0 the values are tiny, and these forms keep their digits.
SMOOTH = {
    "sigmoid": _sigmoid,
    "tanh": lambda z: 2 * _sigmoid(2 * z) - 1,
    "silu": lambda z: z * _sigmoid(z),
    "softplus": lambda z: z.exp().log1p(),
    "elu": lambda z: z if z > 0 else z.exp() - 1,
    "gelu": lambda z: z * (-z / flint.arb(2).sqrt()).erfc() / 2,
    "gelu_tanh": lambda z: z * _sigmoid((8 / flint.arb.pi()).sqrt() * (z + z * z * z * 44715 / 10**6)),
}


@cache
def _function(name, variables):
    """An operator on object arrays. Division stays exact because the arguments are FLINT rationals.

    A smooth activation gives balls, at the precision that the caller has set.
    """
    if name in SMOOTH:
        return np.frompyfunc(lambda z: SMOOTH[name](flint.arb(z)), 1, 1)
    text = OPERATORS.get(name, name).replace("^", "**")
    scope = {
        "max": lambda *xs: reduce(np.maximum, xs),
        "min": lambda *xs: reduce(np.minimum, xs),
        "relu": lambda x: np.maximum(x, 0),
    }
    function = eval(f"lambda {variables}: {text}", scope)
    return lambda *xs: function(*xs) + flint.fmpq(0) * xs[0]


def _number(value):
    if isinstance(value, int | flint.fmpq):
        return flint.fmpq(value)
    value = Fraction(value)
    return flint.fmpq(value.numerator, value.denominator)


def _matrix(data, shape):
    if not isinstance(data, dict):
        matrix = np.array([[_number(x) for x in row] for row in data], dtype=object)
        assert matrix.shape == shape
        return matrix
    matrix = np.full(shape, _number(data["fill"]), dtype=object)
    for *cell, value in data["set"]:
        place = tuple(slice(None) if index is None else int(Fraction(index)) for index in cell)
        matrix[place] = _number(value)
    return matrix


def _joined(table, sources, at):
    parts = [source[at] if len(source) > 1 else next(iter(source.values())) for source in sources]
    join = {"sum": np.add, "product": np.multiply, "max": np.maximum}.get(table.get("join"))
    channels = reduce(join, parts) if join else np.hstack(parts)
    return channels[:, table["take"]] if "take" in table else channels


def _read(made, name):
    """A layer's values, by their coordinates. After `[-1]` they come one position late."""
    if name in made:
        return made[name]
    values = made[name.removesuffix("[-1]")]
    return {(t,): values[t - 1,] if t else 0 * values[0,] for (t,) in values}


def _cropped(values, crop):
    kept = product(*(enumerate(range(*bounds)) for bounds in crop))
    return {new: values[old] for new, old in (zip(*pairs) for pairs in kept)}


class Pass:
    """Runs a description with weights in their JSON form. A value is an array [input, channel]."""

    def __init__(self, net, weights):
        self.net, self.weights = dict(net), dict(weights)
        patches = self.net["patches"]
        self.shape = list(patches) if isinstance(patches, list) else [patches]

    def key(self, name, layer):
        if "layer" in self.net and name in self.net["layer"][layer]:
            return self.net["layer"][layer][name]
        value = self.net.get(name, DEFAULTS.get(name))
        return value[layer] if isinstance(value, list) else value

    def axis(self, name, layer, axis):
        value = self.key(name, layer)
        return value[axis] if isinstance(value, list) else value

    def pads(self, name, layer, axis):
        value, axes = self.key(name, layer), len(self.shape)
        if isinstance(value, list) and len(value) == 2 * axes:
            return value[axis], value[axis + axes]
        return (self.axis(name, layer, axis),) * 2

    def slot(self, layer):
        """The entry of the weights that a layer uses. A table may borrow weights, or have none."""
        tables = self.net.get("layer")
        if tables is None:
            return layer
        if "weights" in tables[layer]:
            return self.slot(self.names().index(tables[layer]["weights"]))
        return sum("weights" not in tables[k] and self.key("kernel", k) != "none" for k in range(layer))

    def names(self):
        return [table.get("name", f"layer {k}") for k, table in enumerate(self.net["layer"])]

    def matrix(self, slot, position, shape):
        listed = self.weights["layers"][slot]
        runs = [e if isinstance(e, dict) and "repeat" in e else {"matrix": e, "repeat": 1} for e in listed]
        matrices = [run["matrix"] for run in runs for _ in range(run["repeat"])]
        return _matrix(matrices[position if len(matrices) > 1 else 0], shape)

    def unit(self, slot, position, layer, value):
        return self.mix(layer, position, [value], slot)

    def affine(self, slot, position, layer, value):
        bias, inputs = self.key("bias", layer), value.shape[1]
        matrix = self.matrix(slot, position, (self.key("channels", layer), inputs + bias))
        return value @ matrix[:, :inputs].T + (matrix[:, -1] if bias else 0)

    def function(self, activation):
        return _function(activation, "z")

    def mix(self, layer, position, taps, slot=None):
        if self.key("kernel", layer) == "none":
            return _function(self.key("activation", layer), "z")(taps[0])
        slot = self.slot(layer) if slot is None else slot
        groups, width, bias = self.key("groups", layer), self.key("channels", layer), self.key("bias", layer)
        part = taps[0].shape[1] // groups
        matrix = self.matrix(slot, position, (width, part * len(taps) + bias))
        columns = []
        for out, row in enumerate(matrix):
            group = out // (width // groups)
            seen = np.hstack([tap[:, group * part : (group + 1) * part] for tap in taps])
            live = np.flatnonzero(row[: seen.shape[1]]).tolist() or [0]  # Wide witnesses are mostly zeros.
            columns.append(seen[:, live] @ row[live] + (row[-1] if bias else 0))
        return _function(self.key("activation", layer), "z")(np.stack(columns, axis=1))

    def pool(self, layer, members, divisor):
        pooled = reduce(_function(self.key("pooling", layer), "a, b"), members)
        return pooled / divisor if self.key("pooling", layer) == "average" else pooled

    def tree(self, node, patches, used):
        if isinstance(node, int):
            return 0, patches[node]
        children = [self.tree(child, patches, used) for child in node]
        layer = max(height for height, _ in children)
        start = used.get(layer, 0)
        used[layer] = start + len(node)
        mixed = [self.mix(layer, start + k, [value]) for k, (_, value) in enumerate(children)]
        return layer + 1, self.pool(layer, mixed, len(node))

    def kernel_stops(self, layer, axis, length):
        if self.key("kernel", layer) == "none":
            return [[i] for i in range(length)]
        if self.key("kernel", layer) == "full":
            return [list(range(length))]
        size, stride, step = (self.axis(name, layer, axis) for name in ("kernel", "stride", "dilation"))
        span = step * (size - 1) + 1
        if self.key("padding", layer) == "same":
            total = max((ceil(length / stride) - 1) * stride + span - length, 0)
            before, after = total // 2, total - total // 2
        else:
            before, after = self.pads("padding", layer, axis)
        line = list(range(-before, length + after))
        return [line[at : at + span : step] for at in range(0, len(line) - span + 1, stride)]

    def window_stops(self, layer, axis, length):
        if self.key("pooling", layer) == "none":
            return [[i] for i in range(length)]
        whole = self.key("window", layer) == "global"
        size, geometry = length if whole else self.axis("window", layer, axis), self.net.get("geometry")
        if geometry == "mirror" and size > 1:
            return [sorted({i, length - 1 - i}) for i in range(ceil(length / 2))]
        if geometry == "dilated":
            return [list(range(length))[i :: ceil(length / size)] for i in range(ceil(length / size))]
        if whole:
            return [list(range(length))]
        stride = self.axis("pool_stride", layer, axis) or size
        before, after = self.pads("pool_padding", layer, axis)
        line, stops, at = list(range(-before, length + after)), [], 0
        while at + size <= len(line):
            stops, at = [*stops, line[at : at + size]], at + stride
        unfinished = not stops or stops[-1][-1] != line[-1]
        short = self.key("short_windows", layer) and unfinished and at - before < length
        return stops + [line[at:]] * short

    def layer(self, layer, values):
        """A convolution, an activation and a pooling, of values that are keyed by their coordinates."""
        zero, shape = 0 * next(iter(values.values())), [last + 1 for last in max(values)]
        stops = [self.kernel_stops(layer, axis, n) for axis, n in enumerate(shape)]
        shape = [len(axis) for axis in stops]
        mixed = {
            at: self.mix(layer, position, [values.get(cell, zero) for cell in product(*stop)])
            for position, (at, stop) in enumerate(zip(product(*map(range, shape)), product(*stops)))
        }
        stops = [self.window_stops(layer, axis, n) for axis, n in enumerate(shape)]
        pooled = {}
        for at, stop in zip(product(*(range(len(axis)) for axis in stops)), product(*stops)):
            members = [mixed[cell] for cell in product(*stop) if cell in mixed]
            divisor = prod(map(len, stop)) if self.key("count_padding", layer) else len(members)
            pooled[at] = self.pool(layer, members, divisor)
        return pooled

    def slides(self, patches):
        made = {"input": dict(zip(product(*map(range, self.shape)), patches))}
        tables = self.net.get("layer") or [{}] * len(self.net["channels"])
        names = ["input", *(table.get("name", f"layer {layer}") for layer, table in enumerate(tables))]
        for _ in range(self.passes(made, names)):
            for layer, table in enumerate(tables):
                sources = [_read(made, name) for name in table.get("from", [names[layer]])]
                values = {at: _joined(table, sources, at) for at in max(sources, key=len)}
                values = self.layer(layer, _cropped(values, table["crop"]) if "crop" in table else values)
                guess = made.get(names[layer + 1], values)
                assert [v.shape for v in guess.values()] == [v.shape for v in values.values()]
                made[names[layer + 1]] = values
        return values[max(values)]

    def passes(self, made, names):
        """A layer that is read before it is made starts as zeros. Each pass puts one more position right.

        Only the sizes of that guess come from the package, and each pass checks them.
        """
        early = [
            name[:-4]
            for layer, table in enumerate(self.net.get("layer", []))
            for name in table.get("from", [])
            if name not in names and name[:-4] in names[layer + 1 :]
        ]
        longest = 1
        for name in early:
            net, layer = Network(**self.net), names.index(name) - 1
            zeros = 0 * made["input"][0,][:, [0] * net.channels[layer]]
            made[name] = {(t,): zeros for t in range(net.layers[layer].shape[0])}
            longest = max(longest, len(made[name]))
        return 1 + (longest - 1) * len(set(early))

    def scores(self, inputs):
        size = self.net["templates"]
        features = _matrix(self.weights.get("F", np.eye(size, dtype=int).tolist()), (size, size))
        return self.scores_on([features[column] for column in np.array(inputs).T])

    def scores_on(self, patches):
        return [Fraction(int(x.p), int(x.q)) for x in self.raw_scores(patches)]

    def raw_scores(self, patches):
        """The patches' channels may be FLINT's rationals, or its polynomials."""
        return self.all_scores(patches)[:, 0]

    def all_scores(self, patches):
        """An array [input, output]."""
        root = self.root(patches)
        bias = self.net.get("output_bias", self.key("bias", -1) and self.key("kernel", -1) != "none")
        matrix = self.output_matrix((self.net.get("outputs", 1), root.shape[1] + bias))
        raw = root @ matrix[:, : root.shape[1]].T + (matrix[:, -1] if bias else 0)
        return _function(self.net.get("output_activation", "linear"), "z")(raw)

    def output_matrix(self, shape):
        output = self.weights["output"]
        nested = isinstance(output, dict) or isinstance(output[0], list)
        return _matrix(output if nested else [output], shape)

    def root(self, patches):
        """The channels that the output map reads."""
        tree = self.net.get("tree")
        if self.net.get("geometry") == "recurrent":
            tree = reduce(lambda state, patch: [state, patch], range(len(patches))) or [0]
        if other := _forward_pass(self.net):
            return other(self, patches)
        return self.slides(patches) if tree is None else self.tree(tree, patches, {})[1]


class _ShapePass(Pass):
    """A pass with zero weights, which notes the shape of each matrix that it asks for."""

    def __init__(self, net):
        super().__init__(net, {})
        self.asked, self.output_shape, self.borrows = {}, None, False

    def mix(self, layer, position, taps, slot=None):
        self.borrows = "layer" in self.net and "weights" in self.net["layer"][layer]
        return super().mix(layer, position, taps, slot)

    def key(self, name, layer):
        return "linear" if name == "activation" else super().key(name, layer)

    def function(self, activation):
        return _function("linear", "z")

    def matrix(self, slot, position, shape):
        if not self.borrows:  # A table may use the one matrix of another at many positions.
            self.asked.setdefault(slot, {})[position] = shape
        return np.full(shape, _number(0), dtype=object)

    def output_matrix(self, shape):
        self.output_shape = shape
        return np.full(shape, _number(0), dtype=object)

    def is_shared(self, slot):
        if self.net.get("kind") == "attention" and self.net.get("positions", True):
            position_slot = 2 if "embedding" in self.net else 1
            return self.net["shared"] and slot != position_slot
        if "layer" not in self.net:
            return self.net["shared"]
        layers = range(len(self.net["layer"]))
        owner = next(k for k in layers if self.key("kernel", k) != "none" and self.slot(k) == slot)
        return self.key("shared", owner)


def weight_shapes(net):
    """The shape of each matrix of each entry of the weights. The last entry is the output map."""
    run = _ShapePass(net)
    run.all_scores([np.full((1, net["templates"]), _number(0), dtype=object)] * prod(run.shape))
    layers = [
        [shapes[position] for position in range(1 if run.is_shared(slot) else len(shapes))]
        for slot, shapes in sorted(run.asked.items())
    ]
    return [*layers, [run.output_shape]]


def scores(net, weights, inputs):
    """The first output on each input, a list of each patch's template."""
    return Pass(net, weights).scores(inputs)


def tensor(net, weights):
    """The grid tensor, as Fractions."""
    size = int(np.prod(net["patches"]))
    inputs = list(product(range(net["templates"]), repeat=size))
    return np.array(scores(net, weights, inputs), dtype=object).reshape((net["templates"],) * size)


def matrix_rank(matrix):
    return flint.fmpq_mat([[_number(x) for x in row] for row in np.asarray(matrix).tolist()]).rank()


def tensor_rank(grid, rows):
    rows = sorted(rows)
    return matrix_rank(np.moveaxis(grid, rows, range(len(rows))).reshape(len(grid) ** len(rows), -1))


def certain_rank(net, weights, rows):
    """A lower bound on the rank of a smooth network: how many pivots are not zero, in balls of 2,000 bits."""
    run, size, rows = Pass(net, weights), net["templates"], sorted(rows)
    inputs = np.array(list(product(range(size), repeat=prod(run.shape))))
    features = _matrix(np.eye(size, dtype=int).tolist(), (size, size))
    with flint.ctx.workprec(2000):
        grid = run.raw_scores([features[column] for column in inputs.T]).reshape([size] * prod(run.shape))
        matrix = np.moveaxis(grid, rows, range(len(rows))).reshape(size ** len(rows), -1) * flint.arb(1)
        for found in count():
            row, column = max(np.ndindex(matrix.shape), key=lambda at: matrix[at].abs_lower())
            if not matrix[row, column].abs_lower() > 0:
                return found
            matrix = matrix - np.outer(matrix[:, column], matrix[row]) / matrix[row, column]


def is_additive(grid):
    """Whether every mixed difference of two patches vanishes."""
    pairs = combinations(range(grid.ndim), 2)
    return not any(np.diff(np.diff(grid, axis=i), axis=j).any() for i, j in pairs)


def rank(net, weights, rows):
    return tensor_rank(tensor(net, weights), rows)


def random_tree(rng, size):
    nodes = rng.sample(range(size), size)
    while len(nodes) > 1 or isinstance(nodes[0], int):
        take = min(len(nodes), rng.choice([1, 2, 2, 2, 2, 3]))
        at = rng.randrange(len(nodes) - take + 1)
        nodes[at : at + take] = [nodes[at : at + take]]
    return nodes[0]


def random_network(seed, *, entries=256, general=False, **fixed):
    """A small network with at most so many grid entries. `general` adds kernels, biases and operators."""
    rng = seed if isinstance(seed, random.Random) else random.Random(seed)
    while True:
        templates = fixed.get("templates") or rng.choice([1, 2, 2, 2, 2, 2, 3, 3, 3, 4])
        size = rng.choice(
            [n for n in [1, 2, 3, 4, 4, 5, 6, 6, 7, 8, 8, 9, 10, 12] if templates**n <= entries]
        )
        images = [[h, size // h] for h in range(2, size) if size % h == 0]
        keys = {
            "patches": rng.choice(images) if images and rng.random() < 0.25 else size,
            "templates": templates,
            "pooling": rng.choice(["product", "max", "average", "sum"]),
            "activation": rng.choice([None, None, "linear", "relu"]),
            "shared": rng.random() < 0.35,
        }
        keys |= rng.choice(
            [
                {},
                {},
                {"window": rng.choice(["global", 3])},
                {"window": [rng.choice([1, 2, 2, 2, 3, 4]) for _ in range(rng.randint(2, 4))]},
                {"window": [rng.choice([2, 2, 3]) for _ in range(rng.randint(2, 3))]},
                {"tree": random_tree(rng, size)},
                {"geometry": rng.choice(["mirror", "dilated", "recurrent"])},
            ]
        )
        try:
            net = Network(**keys | {"channels": 1} | fixed)
            if general:
                net = net.replace(**_general_keys(rng, len(net.layers)) | fixed)
            widths = [rng.randint(1, 4) for _ in net.layers]
            groups = {"groups": [1, 2] + [1] * (len(widths) - 2)} if general and rng.random() < 0.15 else {}
            return net.replace(**{"channels": widths} | groups | fixed)
        except ExpressiveError:
            continue


def random_wiring(seed, *, entries=256, **fixed):
    """A small layer list: any acyclic wiring, with joins, picked channels, ties and mixed sharing."""
    rng = seed if isinstance(seed, random.Random) else random.Random(seed)
    while True:
        templates = rng.choice([2, 2, 3])
        sizes = [n for n in [2, 3, 4, 4, 4, 5, 6, [2, 2], [2, 3]] if templates ** np.prod(n) <= entries]
        pooling = rng.choice(["product", "product", "max", "average", "sum"])
        keys = {"patches": rng.choice(sizes), "templates": templates, "channels": rng.choice([2, templates])}
        keys |= {"pooling": pooling, "shared": rng.random() < 0.5, "bias": rng.random() < 0.2}
        keys |= {"activation": rng.choice([None, None, "linear", "relu"])} | fixed
        tables = []
        for _ in range(rng.randint(1, 5)):
            tables += _fitting_table(rng, keys, tables)
        if net := _finished(keys, tables):
            return net


def _fitting_table(rng, keys, tables):
    names = ["input", *(table["name"] for table in tables)]
    for _ in range(20):
        table = {"name": f"t{len(tables)}", "from": rng.choices(names, k=rng.choice([1, 1, 2, 2, 3]))}
        options = {
            "join": rng.choice(["sum", "product", "max", "concat"]),
            "kernel": rng.choice([1, 2, 3, "none", "none", "full"]),
            "pooling": rng.choice(["none", "none", "none", "sum", "product"]),
            "channels": rng.randint(1, 3),
            "weights": rng.choice(names),
            "shared": rng.random() < 0.5,
            "activation": rng.choice(["linear", "linear", "relu", "z*z"]),
            "take": rng.choices([0, 1], k=2),
        }
        chances = {"join": len(table["from"]) > 1, "kernel": 0.5, "pooling": 0.6, "weights": 0.5, "take": 0.1}
        table |= {key: value for key, value in options.items() if rng.random() < chances.get(key, 0.2)}
        if _finished(keys, [*tables, table]):
            return [table]
    return []


def _finished(keys, tables):
    """The network that pools each unread table to one position and scores them all, if it is valid."""
    read = {name for table in tables for name in table["from"]}
    unread = [table["name"] for table in tables if table["name"] not in read] or ["input"]
    ends = [{"name": f"end {name}", "from": [name], "window": "global"} for name in unread]
    last = {"from": [end["name"] for end in ends], "join": "concat", "kernel": "none", "pooling": "none"}
    try:
        return Network(**keys, layer=[*tables, *ends, *[last] * (len(ends) > 1)])
    except ExpressiveError:
        return None


def _general_keys(rng, layers):
    choices = {
        "kernel": [1, 2, 2, 3, "full"],
        "stride": [1, 1, 2],
        "padding": ["same", "valid", 1],
        "dilation": [1, 2],
        "bias": [True, False],
        "pool_stride": [1, 2, 3],
        "pool_padding": [0, 1],
        "short_windows": [True, False],
        "count_padding": [True, False],
        "activation": ["linear", "relu", "max(z, z/10)", "abs(z)", "z*z"],
        "pooling": ["product", "max", "average", "sum", "none", "min(a, b)", "a + b + a*b", "a - b"],
    }
    return {
        key: rng.choice(choices[key]) if rng.random() < 0.6 else rng.choices(choices[key], k=layers)
        for key in rng.sample(sorted(choices), rng.randint(1, 3))
    }


def random_rows(rng, net):
    return sorted(rng.sample(range(net.size), rng.choice([net.size // 2, rng.randint(0, net.size)])))


def random_weights(rng, net, draw=None):
    """Weights in their JSON form."""
    draw = draw or (lambda: rng.randint(-9, 9))
    *layers, [output] = [
        [[[draw() for _ in range(columns)] for _ in range(rows)] for rows, columns in shapes]
        for shapes in weight_shapes(net)
    ]
    return {"layers": layers, "output": output[0] if len(output) == 1 else output}


def _recurrent(run, patches):
    below = patches
    for layer in range(len(run.net["channels"])):
        feed, states = layer * min(len(patches), 2), []
        for step, value in enumerate(below):
            fed = run.unit(feed, step, layer, value)
            kept = [run.unit(feed + 1, step - 1, layer, states[-1])] if states else []
            states.append(run.pool(layer, [*kept, fed], len(kept) + 1))
        below = states
    return below[-1]


def _named_cell(run, patches):
    """PyTorch's equations. Each layer has its matrices of the input, and then those of the state."""
    cell, slots, below = run.net["cell"], count(), patches
    gates = {"elman": 1, "gru": 3, "lstm": 4, "ssm": 3}[cell]
    sigmoid, tanh = (run.function(name) for name in ("sigmoid", "tanh"))
    for layer, width in enumerate(run.net["channels"]):
        of_input = [next(slots) for _ in range(gates)]
        of_state = [next(slots) for _ in range(0 if cell == "ssm" else gates)]
        h = c = 0 * below[0][:, [0] * width]
        passed = []
        for t, value in enumerate(below):
            x = [run.affine(slot, t, layer, value) for slot in of_input]
            s = [run.affine(slot, t, layer, h) for slot in of_state]
            if cell == "elman":
                h = run.function(run.key("activation", layer))(x[0] + s[0])
            elif cell == "gru":
                r, z = sigmoid(x[0] + s[0]), sigmoid(x[1] + s[1])
                h = (1 - z) * tanh(x[2] + r * s[2]) + z * h
            elif cell == "lstm":
                c = sigmoid(x[1] + s[1]) * c + sigmoid(x[0] + s[0]) * tanh(x[2] + s[2])
                h = sigmoid(x[3] + s[3]) * tanh(c)
            else:
                h = x[0] * h + x[1]
            passed.append(x[2] * h if cell == "ssm" else h)
        below = passed
    return below[-1]


def _shared_cell(run, patches):
    fed = [run.unit(0, 0, 0, patch) for patch in patches]
    start = run.pool(0, fed[:2], len(fed[:2]))
    return reduce(lambda state, value: run.pool(0, [run.unit(1, 0, 0, state), value], 2), fed[2:], start)


def _message_passing(run, patches):
    edges = {frozenset(edge) for edge in run.net["edges"]}
    vertices, values = range(len(patches)), patches
    for layer in range(len(run.net["channels"])):
        sent = [run.unit(layer, j, layer, values[j]) for j in vertices]
        heard = [[sent[j] for j in vertices if i == j or {i, j} in edges] for i in vertices]
        values = [run.pool(layer, messages, len(messages)) for messages in heard]
    return run.pool(layer, values, len(values))


def _attention(run, patches):
    """Every pair of positions has its own score here, as in the definition."""
    net, slots, size = run.net, count(), len(patches)

    def times(values, width):
        slot = next(slots)
        return [y @ run.matrix(slot, i, (width, y.shape[1])).T for i, y in enumerate(values)]

    ys = times(times(patches, net["embedding"]) if "embedding" in net else patches, net["channels"][0])
    if net.get("positions", True):
        slot = next(slots)
        ys = [y + run.matrix(slot, i, (y.shape[1], 1)).T for i, y in enumerate(ys)]
    for width in net["channels"]:
        q, k, v = (times(ys, width) for _ in range(3))
        heads = np.split(np.arange(width), net.get("heads", 1))

        def attended(i, h, q=q, k=k, v=v):
            seen = range(i + 1 if net.get("causal") else size)
            return sum((q[i][:, h] * k[j][:, h]).sum(axis=1, keepdims=True) * v[j][:, h] for j in seen)

        ys = times([np.hstack([attended(i, h) for h in heads]) for i in range(size)], width)
    return ys[-1]


def _mixed_trees(run, patches):
    def leaves(node):
        return frozenset([node]) if isinstance(node, int) else frozenset().union(*map(leaves, node))

    def inner(node):
        return [] if isinstance(node, int) else [below for child in node for below in inner(child)] + [node]

    def own_height(node):
        return 0 if isinstance(node, int) else 1 + max(map(own_height, node))

    nodes = [
        (t, node) for t, tree in enumerate(run.net["trees"]) for node in sorted(inner(tree), key=own_height)
    ]

    def alike(node):
        return [(t, other) for t, other in nodes if leaves(other) == leaves(node)]

    def height(node):
        return 0 if isinstance(node, int) else 1 + max(height(c) for _, other in alike(node) for c in other)

    made = {}

    def handed(t, node):
        if isinstance(node, int):
            return patches[node]
        trees = [other for other, _ in alike(node)]
        width, at = made[t, leaves(node)].shape[1], trees.index(t)
        givers = [trees[(at + c * len(trees) // width) % len(trees)] for c in range(width)]
        return np.stack([made[giver, leaves(node)][:, c] for c, giver in enumerate(givers)], axis=1)

    for layer in range(len(run.net["channels"])):
        position = 0
        for t, node in (pair for pair in nodes if height(pair[1]) == layer + 1):
            units = [run.unit(layer, position + k, layer, handed(t, child)) for k, child in enumerate(node)]
            made[t, leaves(node)], position = run.pool(layer, units, len(node)), position + len(node)
    return sum(made[t, leaves(tree)] for t, tree in enumerate(run.net["trees"]))


def _forward_pass(net):
    """The function that runs this description, or None if it is convolutional."""
    if "trees" in net:
        return _mixed_trees
    if "cell" in net:
        return _named_cell
    if net.get("geometry") == "recurrent" and net["shared"]:
        return _shared_cell
    return {"rnn": _recurrent, "attention": _attention, "gnn": _message_passing}.get(net.get("kind"))


KINDS = ("rnn", "attention", "gnn", "trees", "cell", "squared")


def random_kind(seed, kind=None, *, entries=256, **fixed):
    """A small network of one of the KINDS, with at most so many grid entries."""
    rng = seed if isinstance(seed, random.Random) else random.Random(seed)
    kind, templates = kind or rng.choice(KINDS), fixed.get("templates") or rng.choice([2, 2, 3])
    size = rng.choice([n for n in [1, 2, 3, 4, 4, 5, 5, 6, 6, 7, 8, 8] if templates**n <= entries])
    size = max(size, 2) if kind == "trees" else size
    widths = [rng.randint(1, 3) for _ in range(rng.choice([1, 2, 2, 3]))]
    keys = {"patches": size, "templates": templates, "channels": widths[0], "shared": rng.random() < 0.7}
    if kind != "attention":
        keys["pooling"] = rng.choice(["product", "product", "product", "max", "sum", "average"])
        keys["activation"] = rng.choice([None, None, None, "linear", "relu", "z*z"])
        keys["bias"] = rng.random() < 0.15
    if kind == "squared" or rng.random() < 0.1:
        keys["output_activation"] = rng.choice(["z**2", "z**2", "z**3", "z*z - z + 1", "relu"])
    if kind in ("rnn", "attention", "gnn"):
        keys |= {"kind": kind, "channels": widths}
    if kind == "attention":
        heads = rng.choice([1, 1, 2])
        keys |= {"heads": heads, "channels": [heads * min(width, 4 // heads) for width in widths[:2]]}
        keys |= {"positions": rng.random() < 0.5, "causal": rng.random() < 0.3}
        keys["embedding"] = rng.choice([None, None, 1, 2])
    elif kind == "gnn":
        chance = rng.choice([0.2, 0.4])
        keys["edges"] = [[i, j] for j in range(size) for i in range(j) if rng.random() < chance]
    elif kind == "trees":
        keys |= {"trees": _related_trees(rng, size), "shared": False}
    elif kind == "cell":
        keys |= {"geometry": "recurrent", "shared": True}
    return Network(**keys | fixed)


def _related_trees(rng, size):
    """Trees over nearly the same order of the patches, so that they share some nodes."""
    trees = []
    for _ in range(rng.choice([2, 2, 3])):
        nodes = sorted(range(size), key=lambda patch: patch + rng.uniform(0, 2))
        while len(nodes) > 1:
            take = min(len(nodes), rng.choice([2, 2, 2, 3]))
            at = rng.randrange(len(nodes) - take + 1)
            nodes[at : at + take] = [nodes[at : at + take]]
        trees.append(nodes[0])
    return trees


def random_cell(seed, cells=("ssm", "elman"), *, entries=256, **fixed):
    """A small rnn with a named cell. Its values are rational, unless it is a GRU or an LSTM."""
    rng = seed if isinstance(seed, random.Random) else random.Random(seed)
    cell, templates = rng.choice(cells), rng.choice([2, 2, 3])
    size = rng.choice([n for n in [1, 2, 3, 4, 4, 5, 5, 6, 6, 7, 8] if templates**n <= entries])
    keys = {"kind": "rnn", "cell": cell, "patches": size, "templates": templates}
    keys |= {"channels": [rng.randint(1, 3) for _ in range(rng.choice([1, 1, 2, 2, 3]))]}
    keys |= {"shared": rng.random() < 0.7, "bias": rng.random() < 0.3}
    if cell == "elman":
        keys["activation"] = rng.choice(["relu", "relu", "linear", "max(z, z/10)", *["z*z"] * (size < 6)])
    return Network(**keys | fixed)


def random_steps(seed, *, entries=256, **fixed):
    """A small layer list that reads the position before: of earlier tables, of itself, or of later ones."""
    rng = seed if isinstance(seed, random.Random) else random.Random(seed)
    while True:
        templates = rng.choice([2, 2, 3])
        keys = {"patches": rng.choice([n for n in [1, 2, 3, 4, 4, 5, 5, 6] if templates**n <= entries])}
        keys |= {"templates": templates, "channels": rng.choice([2, templates])}
        keys |= {"shared": rng.random() < 0.6, "bias": rng.random() < 0.2}
        keys |= {"activation": rng.choice(["linear", "relu"])}
        names = [f"t{place}" for place in range(rng.choice([1, 2, 3, 3, 4, 4, 5]))]
        tables = [_stepping_table(rng, names, place) for place in range(len(names))]
        read = {name for table in tables for name in table["from"]}
        if any("[" in name for name in read) and read & {"input", "input[-1]"}:
            try:
                return Network(**keys | fixed, layer=tables)
            except ExpressiveError:
                continue


def _stepping_table(rng, names, place):
    earlier = ["input", *names[:place]]
    choices = [*earlier, earlier[-1], *(f"{name}[-1]" for name in ["input", *names])]
    table = {"name": names[place], "from": rng.choices(choices, k=rng.choice([1, 2, 2, 2, 3]))}
    options = {
        "join": (rng.choice(["sum", "sum", "product", "max", "concat"]), len(table["from"]) > 1),
        "kernel": (rng.choice(["none", "none", "none", 2]), 0.5),
        "stride": (2, 0.05),
        "pooling": (rng.choice(["sum", "max", "product"]), 0.1),
        "window": ("global", 0.3),
        "channels": (rng.randint(1, 3), 0.1),
        "weights": (rng.choice(earlier), 0.2),
        "shared": (rng.random() < 0.5, 0.1),
        "activation": (rng.choice(["linear", "relu", "1-z"]), 0.3),
        "take": (rng.choices([0, 1], k=2), 0.1),
    }
    return table | {key: value for key, (value, chance) in options.items() if rng.random() < chance}
