"""ONNX models made with onnx.helper, and onnxruntime as the judge of what they compute."""

import copy
import random
from math import prod

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from expressive.checker.arithmetic.forward import run
from expressive.checker.graph.graph import build
from expressive.numerics.floats import FLOATS


def runtime(model, inputs):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    # Its fusions are one more thing that can be wrong: the plain kernels are the judge.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # Before opset 22, shape inference disagrees with the kernels on ceil_mode. Without sizes it keeps out.
    model = copy.deepcopy(model)
    for axis, side in enumerate(model.graph.input[0].type.tensor_type.shape.dim):
        side.dim_param = f"axis{axis}"
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    [entry] = session.get_inputs()
    return session.run(None, {entry.name: inputs.astype("f8" if "double" in entry.type else "f4")})[0]


def one_hot(net, inputs):
    """[batch, M, *patches], from each input's templates."""
    return np.eye(net.templates)[np.array(inputs)].swapaxes(1, 2).reshape(-1, net.templates, *net.shape)


def ours(model, inputs):
    """Our evaluation of a model that was read, as [batch, outputs]."""
    model = model.literal or model
    features = inputs.reshape(len(inputs), model.network.templates, -1).astype(float)
    scores = run(build(model.network), model.weights, lambda patch: features[:, :, patch].T, FLOATS)
    return np.broadcast_to(scores.T, (len(inputs), model.network.outputs))


def assert_close(found, wanted, tolerance=2e-4):
    found, wanted = (np.asarray(values).astype(float) for values in (found, wanted))
    atol = tolerance * max(1, np.abs(wanted).max())
    np.testing.assert_allclose(found.reshape(wanted.shape), wanted, rtol=0, atol=atol)


class Chain:
    """A model, operator by operator. An array is a stored input, and a tuple is the shape of a random one."""

    def __init__(self, *shape, seed=0, opset=19, batch="batch"):
        self.shape, self.opset, self.batch = shape, opset, batch
        self.rng, self.nodes, self.stored, self.last = np.random.default_rng(seed), [], [], "x"

    def store(self, value):
        if isinstance(value, str):
            return value
        if isinstance(value, tuple):
            value = (self.rng.normal(size=value) / np.sqrt(np.prod(value[1:]))).astype("f4")
        self.stored.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.stored)}"))
        return self.stored[-1].name

    def side(self, operator, *inputs, **attributes):
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [*map(self.store, inputs)], [name], name, **attributes))
        return name

    def then(self, operator, *inputs, **attributes):
        self.last = self.side(operator, self.last, *inputs, **attributes)
        return self

    def batch_norm(self, width):
        variance = self.rng.uniform(0.5, 2, width).astype("f4")
        return self.then("BatchNormalization", (width,), (width,), (width,), variance, epsilon=0.01)

    def model(self):
        ends = [("x", [self.batch, *self.shape]), (self.last, None)]
        start, end = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name, shape in ends)
        graph = helper.make_graph(self.nodes, "test", start, end, self.stored)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def inputs(self, count=3):
        return self.rng.normal(size=(count, *self.shape)).astype("f4")

    def now(self):
        """The shape so far, as onnxruntime finds it."""
        return runtime(self.model(), self.inputs(1)).shape[1:] if self.nodes else self.shape


def small_cnn(channels=1, seed=0):
    """4x4 inputs, two outputs."""
    chain = Chain(channels, 4, 4, seed=seed).then("Conv", (3, channels, 3, 3), (3,)).then("Relu")
    return chain.then("Flatten").then("Gemm", (4, 12), (4,), transB=1).then("Relu").then("MatMul", (4, 2))


def _padding(rng, spans, shape, strides):
    """Explicit pads that leave room for the window, or an automatic mode."""
    mode = rng.choice(["NOTSET"] * 3 + ["SAME_UPPER", "SAME_LOWER", "VALID"])
    if mode.startswith("SAME") and all(s <= k for s, k in zip(strides, spans)):
        return {"auto_pad": mode}
    if any(k > n for k, n in zip(spans, shape)):
        return {"pads": [k // 2 for k in spans] * 2}
    return {"auto_pad": mode} if mode == "VALID" else {"pads": [rng.randrange(k) for k in spans * 2]}


def _add_conv(rng, chain, channels, shape):
    kernel, strides, steps = ([rng.choice(c) for _ in shape] for c in ([1, 2, 3], [1, 1, 2], [1, 1, 1, 2]))
    groups = rng.choice([g for g in (1, 2, 3) if channels % g == 0])
    padding = _padding(rng, [(k - 1) * d + 1 for k, d in zip(kernel, steps)], shape, strides)
    steps = [1] * len(shape) if "SAME" in padding.get("auto_pad", "") else steps  # onnxruntime's limit.
    width = groups * rng.randint(1, 2)
    stored = [(width, channels // groups, *kernel), (width,)][: rng.randint(1, 2)]
    chain.then("Conv", *stored, strides=strides, dilations=steps, group=groups, **padding)


def _add_pool(rng, chain, channels, shape):
    kernel, strides = ([rng.choice([1, 2, 2, 3]) for _ in shape] for _ in range(2))
    given = _padding(rng, kernel, shape, strides)
    given["ceil_mode"] = rng.randint(0, "auto_pad" not in given)
    operator = rng.choice(["MaxPool", "AveragePool"])
    given |= {"count_include_pad": rng.randint(0, 1)} if operator == "AveragePool" else {}
    chain.then(operator, kernel_shape=kernel, strides=strides, **given)


def _add_pointwise(rng, chain, channels, shape):
    operator = rng.choice(
        ["Relu", "Relu", "Relu", "BatchNormalization", "Dropout", "Add", "Sub", "Mul", "Div"]
    )
    if operator == "BatchNormalization":
        return chain.batch_norm(channels)
    constant = chain.rng.uniform(0.5, 2, rng.choice([(), (channels, *[1] * len(shape))])).astype("f4")
    chain.then(operator, *[constant] * (len(operator) == 3))


def _add_flattening(rng, chain, channels, shape):
    axes, keep = [-1 - axis for axis in range(len(shape))], rng.randint(0, 1)
    operator = rng.choice(["GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax", None, None, None])
    if operator and operator.startswith("Reduce"):
        axes = axes[: rng.randint(1, 2)]
        chain.then(
            operator,
            *[np.array(axes)] * (chain.opset >= 18),
            keepdims=keep,
            **{"axes": axes} if chain.opset < 18 else {},
        )
    elif operator:
        chain.then(operator)
    way = rng.randrange(4)
    if way == 0:
        return chain.then("Flatten")
    batch = chain.side("Gather", chain.side("Shape", chain.last), np.array([0])) if way == 1 else None
    target = [np.array([0, -1]), np.array([-1, prod(chain.now())])][way % 2]
    chain.then("Reshape", chain.side("Concat", batch, np.array([-1]), axis=0) if batch else target)


def _add_dense(rng, chain, features):
    width, flipped = rng.randint(1, 4), rng.randint(0, 1)
    if rng.random() < 0.3:
        return chain.then("MatMul", (features, width))
    stored = [(width, features) if flipped else (features, width), rng.choice([(width,), (1, width), (1,)])]
    scales = {"alpha": rng.choice([1.0, 0.3]), "beta": rng.choice([1.0, 0.0, -2.0])}
    chain.then("Gemm", *stored[: rng.randint(1, 2)], transB=flipped, **scales)


def random_model(seed):
    rng = random.Random(seed)
    sides = [rng.randint(4, 9) for _ in range(rng.randint(1, 2))]
    chain = Chain(rng.randint(1, 4), *sides, seed=seed, opset=rng.choice([13, 17, 18, 19, 22]))
    for _ in range(rng.randint(1, 6)):
        channels, *shape = chain.now()
        if prod(shape) > 1:
            rng.choice([_add_conv, _add_pool, _add_pointwise])(rng, chain, channels, shape)
    channels, *shape = chain.now()
    _add_flattening(rng, chain, channels, shape)
    if rng.random() < 0.3:
        _add_pointwise(rng, chain, *chain.now(), [])
    for _ in range(rng.randint(1, 2)):
        _add_dense(rng, chain, *chain.now())
        for _ in range(rng.randint(0, 2)):
            _add_pointwise(rng, chain, *chain.now(), [])
    return chain
