"""Files whose weights are not all free. Each bracket must hold for what onnxruntime computes."""

import copy
import json
import random
from itertools import product
from math import prod

import brute
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_models import Chain, assert_close, ours, random_model, runtime

import expressive
from expressive import ExpressiveError, read_model

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ints = np.array
SQUARE = (3, 3, 1)
ONE_ROW = np.float32([[[1], [1], [1]], [[0], [0], [0]], [[0], [0], [0]]])


def largest_rank(model, fixed=(), draws=12):
    """The largest even-odd rank under small whole weights, for which float32 scores are exact."""
    templates, patches = (side.dim_value for side in model.graph.input[0].type.tensor_type.shape.dim[1:])
    grid = np.eye(templates)[np.array(list(product(range(templates), repeat=patches)))].swapaxes(1, 2)
    generator, model, ranks = np.random.default_rng(0), copy.deepcopy(model), []
    for _ in range(draws):
        for tensor in model.graph.initializer:
            if tensor.data_type == onnx.TensorProto.FLOAT and tensor.name not in fixed:
                whole = generator.integers(-3, 4, tensor.dims).astype("f4")
                tensor.CopyFrom(numpy_helper.from_array(whole, tensor.name))
        scores = runtime(model, grid)[:, 0].astype(int).astype(object)
        ranks.append(brute.tensor_rank(scores.reshape([templates] * patches), list(range(0, patches, 2))))
    return max(ranks)


def _pooled(chain):
    return chain.then("ReduceProd", ints([2]), keepdims=0).then("MatMul", (3, 1)).model()


def _circuit(make):
    """Two patches, three templates and three channels, so free weights give the rank 3."""
    chain = Chain(3, 2)
    return _pooled(chain.then("Conv", make(chain)))


def _constant(chain, value):
    return chain.side("Constant", value=numpy_helper.from_array(np.asarray(value)))


def _normalized(chain, length):
    direction = chain.store(SQUARE)
    norm = chain.side("ReduceL2", direction, ints([1, 2]))
    return chain.side("Mul", chain.side("Div", direction, norm), length)


LIMITED = {
    "masked": lambda c: c.side("Mul", SQUARE, _constant(c, ONE_ROW)),
    "outer product": lambda c: c.side("Reshape", c.side("MatMul", (3, 1), (1, 3)), ints(SQUARE)),
    "broadcast product": lambda c: c.side("Mul", (3, 1, 1), (1, 3, 1)),
    "expanded": lambda c: c.side("Expand", (1, 3, 1), ints(SQUARE)),
    "tiled": lambda c: c.side("Tile", (1, 3, 1), ints([3, 1, 1])),
    "gathered twice": lambda c: c.side("Gather", SQUARE, ints([0, 0, 1])),
    "repeated": lambda c: c.side("Concat", *[c.store((1, 3, 1))] * 3, axis=0),
    "padded": lambda c: c.side("Pad", (1, 3, 1), ints([0, 0, 0, 2, 0, 0])),
    "cancelled": lambda c: c.side("Sub", *[c.store(SQUARE)] * 2),
    "fixed": lambda c: _constant(c, ONE_ROW),
}
FREE = {
    "transposed": lambda c: c.side("Transpose", (1, 3, 3)),
    "negated": lambda c: c.side("Neg", SQUARE),
    "sliced": lambda c: c.side("Slice", (5, 3, 1), ints([1]), ints([4])),
    "permuted": lambda c: c.side("Gather", SQUARE, ints([2, 0, 1])),
    "joined": lambda c: c.side("Concat", (1, 3, 1), (2, 3, 1), axis=0),
    "scaled": lambda c: c.side("Mul", SQUARE, _constant(c, np.float32(2))),
    "with an adapter": lambda c: c.side("Add", SQUARE, c.side("Mul", (3, 1, 1), (1, 3, 1))),
}


@pytest.mark.parametrize("name", LIMITED)
def test_limited_weights_keep_only_the_upper_bound(name):
    model = _circuit(LIMITED[name])
    found = expressive.rank(model)
    assert found.lower <= largest_rank(model) < found.upper == 3
    assert found.of == "best" and expressive.check(found).valid


@pytest.mark.parametrize("name", FREE)
def test_weights_that_reach_every_value_are_free(name):
    model = _circuit(FREE[name])
    found = expressive.rank(model)
    assert (found.lower, found.upper, found.of) == (largest_rank(model), 3, "almost-all")


def test_weight_normalization_is_free_only_with_a_length_for_each_norm():
    assert read_model(_circuit(lambda c: _normalized(c, (3, 1, 1)))).larger == ()
    assert "passes through" in read_model(_circuit(lambda c: _normalized(c, (1, 1, 1)))).larger[0]


@pytest.mark.parametrize("way", ["mask", "folded mask", "mask on the data"])
def test_a_stored_mask_is_not_taken_for_a_parameter(way):
    chain = Chain(3, 2)
    if way == "mask on the data":
        chain.then("Conv", SQUARE).then("Mul", ONE_ROW[:, 0])
    else:
        chain.then("Conv", chain.side("Mul", SQUARE, ONE_ROW) if way == "mask" else ONE_ROW * 0.7)
    assert expressive.rank(_pooled(chain)).lower <= 1


def _two_branches(first, second):
    """The rank is 2 when the branches are independent."""
    chain = Chain(2, 2)
    weights = first(chain)
    branches = [chain.side("Conv", "x", each) for each in (weights, second(chain, weights))]
    products = [chain.side("ReduceProd", each, ints([2]), keepdims=0) for each in branches]
    chain.last = chain.side("Concat", *products, axis=1)
    return chain.then("MatMul", (2, 1)).model()


def _row(chain):
    return chain.store(np.float32([[[0.3], [-0.8]]]))


def _rows_of(chain, name, start):
    return chain.side("Slice", name, ints([start]), ints([start + 1]))


@pytest.mark.parametrize(
    "second",
    [
        lambda c, w: c.side("Neg", w),
        lambda c, w: c.side("Mul", w, _constant(c, np.float32(2))),
        lambda c, w: np.float32([[[-0.3], [0.8]]]),  # An exporter has folded the negation.
    ],
)
def test_a_matrix_beside_its_multiple_has_rank_1(second):
    found = expressive.rank(_two_branches(_row, second))
    assert found.lower <= 1 <= found.upper


@pytest.mark.parametrize("start, rank", [(0, 1), (1, 2)])
def test_slices_of_one_parameter_are_independent_unless_they_overlap(start, rank):
    def second(chain, weights):
        return chain.side("Gather", "c0", ints([start]))

    model = _two_branches(lambda c: _rows_of(c, c.store((2, 2, 1)), 0), second)
    found = expressive.rank(model)
    assert found.lower <= largest_rank(model) == rank <= found.upper
    assert (found.lower == found.upper) == (start == 1)


def test_a_tensor_that_a_file_uses_twice_may_be_a_tie_or_a_coincidence():
    merged = _two_branches(lambda c: c.store(np.zeros((1, 2, 1), "f4")), lambda c, w: w)
    apart = _two_branches(_row, lambda c, w: (1, 2, 1))
    found = expressive.rank(merged)
    assert (found.lower, found.upper) == (largest_rank(merged), largest_rank(apart)) == (1, 2)
    assert not any("weights" in table for table in found.network["layer"])
    assert expressive.check(found).valid


def test_the_refusal_leads_to_the_network_that_was_read(cli, tmp_path):
    onnx.save(_circuit(LIMITED["masked"]), path := tmp_path / "m.onnx")
    assert "expressive model FILE --json" in cli("dimension", path).err
    (tmp_path / "m.json").write_text(cli("model --json", path).out)
    assert cli("rank --json", tmp_path / "m.json").json["lower"] == "3"


def test_merged_zero_biases_leave_the_lower_bound_of_the_network_without_them():
    def model(*bias):
        chain = Chain(2, 4)
        stored = [chain.store(each) for each in bias]
        chain.then("Conv", (3, 2, 1), *stored).then("Relu").then("Conv", (3, 3, 1), *stored)
        return _pooled(chain)

    found = expressive.rank(model(np.zeros(3, "f4")))
    assert 1 < found.lower == expressive.rank(model()).lower <= largest_rank(model()) <= found.upper


def test_a_single_stored_slope_is_not_frozen():
    def model(slope):
        chain = Chain(3, 4).then("Conv", (1, 3, 4)).then("PRelu", np.float32([slope]))
        return chain.then("Flatten").then("MatMul", (1, 1)).model()

    found = expressive.rank(model(1))
    assert largest_rank(model(1), fixed=["c1"]) == 2 < largest_rank(model(1)) <= found.upper


@pytest.mark.parametrize("is_fixed", [True, False])
def test_a_single_factor_is_exact_if_it_is_fixed(is_fixed):
    """With -1 this model is 0 on the values 0 and 1, and with 1 it has the rank 2."""
    chain = Chain(1, 2, 2)
    chain.then("Mul", _constant(chain, np.float32(-1)) if is_fixed else np.float32(-1))
    model = chain.then("GlobalMaxPool").then("Relu").then("Flatten").then("MatMul", (1, 2)).model()
    found = expressive.rank(model, "left-right")
    assert found.lower == 0 and found.upper >= (0 if is_fixed else 2)
    assert bool(read_model(model).larger) != is_fixed


def test_a_bias_that_all_channels_share_is_not_free():
    model = _pooled(Chain(3, 2).then("Conv", SQUARE).then("Add", (2,)))
    assert "one number of 'c1' serves several channels" in read_model(model).larger[0]


def test_fixed_zeros_are_no_bias_and_a_fixed_number_is_no_weight():
    chain = Chain(3, 2)
    chain.then("Conv", SQUARE, _constant(chain, np.zeros(3, "f4")))
    model = _pooled(chain.then("Add", _constant(chain, np.float32(0.5))))
    read, inputs = read_model(model), chain.inputs()
    assert read.larger == () and not any(layer.bias for layer in read.network.layers)
    assert_close(ours(read, inputs), runtime(model, inputs))


def test_no_verdict_of_the_free_network_is_passed_on(tmp_path):
    chain = Chain(3, 2)
    chain.then("Conv", chain.side("Mul", (3, 3, 2), _constant(chain, ONE_ROW))).then("Relu")
    model = chain.then("Flatten").then("MatMul", (3, 1)).model()
    assert expressive.universality(read_model(model).network).universal
    found = expressive.analyze(model, html=tmp_path / "report.html")
    assert (found.universality.universal, found.depth.efficiency) == (None, "unknown")
    assert found.depth.shallow_channels == 1 and expressive.check(found).valid
    assert expressive.universality(model).universal is None
    assert "<figure>" not in (tmp_path / "report.html").read_text("utf-8")
    for ask in (
        expressive.depth_efficiency,
        expressive.compare,
        expressive.survey,
        expressive.plot,
        lambda net: expressive.realize(net, np.eye(3, dtype=int)),
    ):
        with pytest.raises(ExpressiveError, match=r"'c0' passes through Mul.*might not hold"):
            ask(model)


def test_limited_weights_on_real_inputs_and_as_they_are():
    model = _circuit(LIMITED["masked"])
    assert expressive.rank(model, own_weights=True).upper == 1
    assert expressive.rank(model, inputs="real").lower <= 1
    for inputs in (None, "real"):
        with pytest.raises(ExpressiveError, match="might not hold"):
            expressive.dimension(model, inputs=inputs)


def test_weights_may_be_constant_nodes_if_nothing_else_is_stored():
    chain = Chain(3, 2)
    first, last = (_constant(chain, chain.rng.normal(size=shape).astype("f4")) for shape in (SQUARE, (3, 1)))
    chain.then("Conv", first).then("ReduceProd", ints([2]), keepdims=0).then("MatMul", last)
    assert expressive.rank(chain.model()).lower == 3


def test_what_the_free_network_cannot_express_the_model_cannot():
    chain = Chain(3, 2)
    chain.then("Conv", LIMITED["masked"](chain)).then("GlobalAveragePool").then("Flatten")
    found = expressive.universality(chain.then("MatMul", (3, 1)).model())
    assert found.universal is False and expressive.check(found).valid


def test_a_real_patch_of_one_channel_is_one_number():
    """The model is a multiple of x * y."""
    model = _pooled(Chain(1, 2).then("Conv", (3, 1, 1)))
    found = expressive.rank(model, inputs="real")
    assert (found.network.templates, found.lower) == (1, 1)


def _entangled(seed):
    """A small model in which constants are shared, fixed or broadcast at random."""
    rng, chain = random.Random(seed), Chain(2, 4, seed=seed)
    pool = {}

    def constant(shape):
        way = rng.choice(["own", "own", "own", "shared", "shared", "fixed"])
        if way == "fixed":
            return _constant(chain, chain.rng.integers(-1, 3, shape).astype("f4"))
        if way == "own" or shape not in pool:
            pool[shape] = chain.store(np.zeros(shape, "f4") if rng.random() < 0.4 else shape)
        return pool[shape]

    chain.then("Conv", (2, 2, 1))
    for _ in range(rng.randint(1, 3)):
        operator = rng.choice(["Conv", "Conv", "Add", "Sub", "Mul", "PRelu", "Relu"])
        shapes = [rng.choice([(1,), (2, 1), (4,)])]
        shapes = {"Conv": [(2, 2, 1), (2,)][: rng.randint(1, 2)], "Relu": []}.get(operator, shapes)
        chain.then(operator, *map(constant, shapes))
    return chain.then(rng.choice(["ReduceMax", "ReduceSum"]), ints([2]), keepdims=0).then("MatMul", (2, 1))


@pytest.mark.parametrize("seed", range(40))
def test_random_entangled_models_lie_in_their_brackets(seed):
    model = _entangled(seed).model()
    found = expressive.analyze(model)
    bracket = found.ranks["even-odd"]
    reached = largest_rank(model, draws=10)
    if reached < bracket.lower:  # Few weights reach the largest rank of a maximum.
        reached = largest_rank(model, draws=1500)
    assert bracket.lower <= reached <= bracket.upper
    assert expressive.check(found).valid


@pytest.mark.parametrize("seed", range(20))
def test_the_order_of_the_nodes_does_not_matter(seed):
    model = random_model(seed).model()
    wanted, nodes = read_model(model), list(copy.deepcopy(model).graph.node)
    random.Random(seed).shuffle(nodes)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    found = read_model(model)
    assert (found.network, found.larger) == (wanted.network, wanted.larger)
    assert list(model.graph.node) == nodes


def test_a_cycle_is_named():
    model = _circuit(FREE["negated"])
    model.graph.node[1].input[0] = model.graph.node[2].output[0]
    with pytest.raises(ExpressiveError, match="depends on its own output"):
        read_model(model)


@pytest.mark.parametrize("operator", ["Max", "Min", "Sum", "Mean"])
@pytest.mark.parametrize("constants", [0, 1, 2])
def test_joins_of_three(operator, constants):
    chain = Chain(2, 3)
    inputs = [chain.side("Conv", "x", (2, 2, 1)) for _ in range(3 - constants)]
    chain.last = chain.side(operator, *np.float32([0, 0.25][:constants]), *inputs)
    model, images = chain.then("Flatten").then("MatMul", (prod(chain.now()), 2)).model(), chain.inputs()
    assert_close(ours(read_model(model), images), runtime(model, images))


def test_a_report_names_the_model_and_says_what_it_covers(cli, tmp_path):
    onnx.save(_circuit(LIMITED["masked"]), path := tmp_path / "tiny.onnx")
    said = (
        "architecture of tiny.onnx vary its weights, and are for inputs where each patch is one of 3 one-hot"
    )
    printed = cli("analyze", path, "--html", tmp_path / "report.html").out
    page = (tmp_path / "report.html").read_text("utf-8")
    for text in (printed, page, str(expressive.analyze(path)), cli("rank", path).out):
        assert said in " ".join(text.split())
    assert said.replace("tiny.onnx", "the ONNX graph 'test'") in " ".join(
        str(expressive.analyze(_circuit(FREE["negated"]))).split()
    )
    assert "<h1>The architecture of tiny.onnx." in page and str(tmp_path) not in page


def test_a_pruned_model_gets_the_rank_of_its_own_weights():
    mask = np.float32([[[1], [1], [1]], [[1], [0], [1]], [[0], [0], [0]]])
    model = _circuit(lambda c: c.side("Mul", SQUARE, _constant(c, mask)))
    found = expressive.rank(model)
    assert found.lower == largest_rank(model) == 2 and "own weights" in found.lower_reason
    for result in (found, expressive.analyze(model)):
        assert expressive.check(result).valid and '"layers"' not in json.dumps(result.certificate())
    assert "so the certificate leaves it out" in " ".join(str(result).split())
    assert expressive.rank(model, own_weights=True).lower == 2


def test_rounding_gives_a_factored_model_no_rank_that_it_lacks():
    model = _circuit(LIMITED["outer product"])
    assert expressive.rank(model).lower <= largest_rank(model) == 1


def test_own_weights_say_that_folding_may_round_them():
    """The rows are multiples of one another, so the model's true rank is 1."""
    chain = Chain(3, 2).then("Conv", np.float32([[[1], [3], [7]]] * 3))
    model = _pooled(chain.then("Div", np.float32([[3], [7], [11]])))
    with pytest.warns(UserWarning, match="Div is folded into weights in float64"):
        expressive.rank(model, own_weights=True)


@pytest.mark.parametrize("factor", [{}, {"alpha": 0.3}, {"beta": 0.3}])
def test_a_factor_of_gemm_may_round_weights_that_are_not_free(factor):
    chain = Chain(3, 2).then("Flatten")
    masked = chain.side("Mul", (6, 3), _constant(chain, np.eye(6, 3, dtype="f4")))
    read = read_model(chain.then("Gemm", masked, (3,), **factor).then("Relu").then("MatMul", (3, 1)).model())
    assert read.enclosure.has_exact_weights == (not factor)
    assert any("A factor of Gemm" in note for note in read.roundings) == bool(factor)
