"""Modules whose weights are not all free. Each bracket must hold for their own forward pass."""

import copy
from itertools import product

import numpy as np
import pytest
from onnx_models import assert_close, ours

import expressive
from expressive import ExpressiveError, read_model, to_torch

pytestmark = [pytest.mark.torch, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def torch():
    import torch

    torch.set_num_threads(1)
    torch.manual_seed(0)
    return torch


def _module(torch, forward, **parts):
    """`forward` takes the module and its input. A plain tensor becomes a buffer."""
    module = type("Tiny", (torch.nn.Module,), {"forward": forward})()
    for name, part in parts.items():
        if isinstance(part, torch.nn.Module | torch.nn.Parameter):
            setattr(module, name, part)
        else:
            module.register_buffer(name, part)
    return module.eval()


def largest_rank(torch, module, templates, patches):
    """The largest even-odd rank that random parameters give. It overwrites them, so ask it last."""
    grid = torch.tensor(list(product(range(templates), repeat=patches)))
    inputs = torch.eye(templates, dtype=torch.float64)[grid].transpose(1, 2)
    module, ranks = module.double(), []
    for _ in range(400):
        for parameter in (each for each in module.parameters() if each.requires_grad):
            parameter.data.normal_()
        scores = module(inputs).detach().numpy().reshape([templates] * patches)
        matrix = scores.transpose(*range(0, patches, 2), *range(1, patches, 2))
        ranks.append(np.linalg.matrix_rank(matrix.reshape(templates ** (patches // 2), -1), rtol=1e-10))
    return max(ranks)


def _read(torch, module, shape, route, path):
    if route == "module":
        return read_model(module, shape)
    options = {"dynamo": route != "tracer"} | ({"optimize": False} if route == "unoptimized" else {})
    torch.onnx.export(module, (torch.zeros(1, *shape),), path / "m.onnx", verbose=False, **options)
    return read_model(path / "m.onnx")


def _circuit(torch, name):
    """Two patches, three templates and three channels, so free weights give the rank 3."""
    from torch.nn.utils import parametrizations, parametrize, prune

    nn, mask = torch.nn, torch.tensor([1.0, 0, 0]).reshape(3, 1, 1).repeat(1, 3, 1)
    conv = nn.Conv1d(3, 3, 1, bias=False)

    def masked_in_place(self, x):
        self.conv.weight.data *= self.mask
        return self.conv(x)

    def masked_by_assignment(self, x):
        self.conv.weight.data = self.conv.weight.data * self.mask
        return self.conv(x)

    first = {
        "masked": lambda self, x: torch.conv1d(x, self.conv.weight * self.mask),
        "masked in place": masked_in_place,
        "masked by assignment": masked_by_assignment,
        "outer product": lambda self, x: torch.conv1d(x, (self.u @ self.v)[..., None]),
        "buffer": lambda self, x: torch.conv1d(x, self.mask),
    }.get(name, lambda self, x: self.conv(x))
    parts = {"conv": conv, "mask": mask}
    if name == "outer product":
        parts = {"u": nn.Parameter(torch.randn(3, 1)), "v": nn.Parameter(torch.randn(1, 3))}
    elif name == "pruned":
        prune.custom_from_mask(conv, "weight", mask)
    elif name == "frozen":
        conv.weight.requires_grad_(False).mul_(mask)
    elif name == "parametrized":
        repeated = _module(torch, lambda self, weight: weight[:1].repeat(3, 1, 1))
        parametrize.register_parametrization(conv, "weight", repeated)
    elif name in ("weight_norm", "spectral_norm"):
        getattr(parametrizations, name)(conv)
    out = nn.Linear(3, 1, bias=False)
    return _module(torch, lambda self, x: self.out(first(self, x).prod(2)), out=out, **parts)


@pytest.mark.parametrize(
    "name, route",
    [
        *product(["pruned", "masked", "outer product"], ["module", "tracer", "dynamo"]),
        *product(["masked in place", "masked by assignment", "buffer", "frozen", "parametrized"], ["module"]),
        ("buffer", "dynamo"),
    ],
)
def test_limited_weights_keep_only_the_upper_bound(torch, name, route, tmp_path):
    module = _circuit(torch, name)
    module(torch.zeros(1, 3, 2))
    found = expressive.rank(_read(torch, module, (3, 2), route, tmp_path))
    assert found.lower <= largest_rank(torch, module, 3, 2) == 1 < found.upper == 3


@pytest.mark.parametrize("route", ["module", "tracer"])
def test_weight_normalization_is_free(torch, route, tmp_path):
    module = _circuit(torch, "weight_norm")
    found = expressive.rank(_read(torch, module, (3, 2), route, tmp_path))
    assert found.lower == found.upper == largest_rank(torch, module, 3, 2) == 3


def test_spectral_normalization_is_not_free(torch):
    assert "passes through Div" in read_model(_circuit(torch, "spectral_norm"), (3, 2)).larger[0]


def test_a_module_that_is_frozen_as_a_whole_keeps_its_architecture(torch):
    model = read_model(_circuit(torch, "plain").requires_grad_(False), (3, 2))
    assert expressive.rank(model).lower == 3 and not model.network.layers[0].bias


def _two_branches(torch, name):
    """The rank is 2 when the branches are independent, and 1 when they are tied."""
    nn = torch.nn
    a, b = (nn.Conv1d(2, 1, 1, bias=False) for _ in range(2))
    parts = {"a": a, "b": b}
    if name == "zeros":
        nn.init.zeros_(a.weight), nn.init.zeros_(b.weight)
    elif name == "copies":
        parts["b"] = copy.deepcopy(a)
    elif name == "tied":
        b.weight = a.weight
    else:
        parts = {"a": a if name == "negated" else nn.Conv1d(2, 2, 1, bias=False)}

    def forward(self, x):
        if name == "negated":
            weights = self.a.weight, -self.a.weight
        else:
            weights = self.a.weight.chunk(2) if name == "halves" else (self.a.weight, self.b.weight)
        return self.out(torch.cat([torch.conv1d(x, each).prod(2) for each in weights], 1))

    return _module(torch, forward, out=nn.Linear(2, 1, bias=False), **parts)


@pytest.mark.parametrize("route", ["module", "tracer", "dynamo", "unoptimized"])
@pytest.mark.parametrize(
    "name, rank", [("zeros", 2), ("copies", 2), ("tied", 1), ("negated", 1), ("halves", 2)]
)
def test_ties_and_coincidences(torch, name, rank, route, tmp_path):
    module = _two_branches(torch, name)
    found = expressive.rank(_read(torch, module, (2, 2), route, tmp_path))
    assert found.lower <= largest_rank(torch, module, 2, 2) == rank <= found.upper
    assert expressive.check(found).valid
    if route == "module" and name != "negated":
        assert found.lower == rank


def test_a_scripted_module_keeps_equal_tensors_apart(torch):
    nn = torch.nn
    module = nn.Sequential(nn.Conv1d(2, 2, 1), nn.ReLU(), nn.Conv1d(2, 2, 1), nn.Flatten(), nn.Linear(4, 1))
    module[2].load_state_dict(module[0].state_dict())
    model = read_model(torch.jit.script(module), (2, 2))
    assert (model.larger, model.smaller, "layer" in model.network) == ((), (), False)


@pytest.mark.parametrize("route", ["module", "tracer", "dynamo"])
@pytest.mark.parametrize("width", [1, 2])
def test_a_single_slope_is_learned(torch, route, width, tmp_path):
    """With its present slope of 1 the model is linear, and has the rank 2."""
    nn = torch.nn
    layers = nn.Conv1d(3, width, 4), nn.PReLU(init=1.0), nn.Flatten(), nn.Linear(width, 1)
    module = nn.Sequential(*layers).eval()
    found = expressive.rank(_read(torch, module, (3, 4), route, tmp_path))
    assert 2 <= found.lower <= largest_rank(torch, module, 3, 4) == found.upper == 9


def test_a_learned_bound_is_not_taken_for_a_fixed_one(torch):
    """At its present bound the model is constant."""
    nn = torch.nn
    module = _module(
        torch,
        lambda self, x: self.out(torch.minimum(x.amax(2), self.bound)),
        bound=nn.Parameter(torch.tensor(-1.0)),
        out=nn.Linear(2, 1),
    )
    model = read_model(module, (2, 2))
    assert "'bound' is learned" in model.smaller[0]
    found = expressive.analyze(model)
    assert found.universality.universal is None and expressive.check(found).valid
    assert found.ranks["even-odd"].upper == largest_rank(torch, module, 2, 2) == 2


@pytest.mark.parametrize(
    "affine, bias, is_exact", [(True, False, True), (False, True, True), (False, False, False)]
)
def test_batch_normalization_needs_an_offset_or_a_bias(torch, affine, bias, is_exact):
    nn = torch.nn
    layers = nn.Conv1d(2, 2, 1, bias=bias), nn.BatchNorm1d(2, affine=affine), nn.ReLU()
    model = read_model(nn.Sequential(*layers, nn.Flatten(), nn.Linear(4, 1)), (2, 2))
    assert (not model.larger) == is_exact


def test_a_normalized_input_costs_nothing(torch):
    nn = torch.nn
    body = nn.Sequential(nn.Conv1d(2, 2, 3, padding=1), nn.ReLU(), nn.Flatten(), nn.Linear(8, 1))
    model = read_model(_module(torch, lambda self, x: self.body((x - 0.5) / 0.25), body=body), (2, 4))
    assert (model.larger, model.network.layers[0].activation.name) == ((), "4*z - 2")


def test_an_export_with_frozen_parameters_is_not_free(torch):
    net = {"patches": 2, "templates": 2, "channels": 2, "pooling": "product"}
    module = to_torch(net, {"layers": [[[[1, 1], [1, 1]]]], "output": [1, 1]})
    module.layer0_weight.requires_grad_(False)
    assert expressive.rank(module).lower <= largest_rank(torch, module, 2, 2) == 1


def test_an_export_whose_gradient_is_masked_is_not_free(torch):
    """Training leaves the second channel's weights at zero, so the rank stays 1."""
    net = {"patches": 2, "templates": 2, "channels": 2, "pooling": "product"}
    module = to_torch(net, {"layers": [[[[1, 2], [0, 0]]]], "output": [1, 1]})
    assert expressive.rank(module).lower == 2
    module.layer0_weight.register_hook(lambda gradient: gradient * torch.tensor([[1.0], [0.0]]))
    assert expressive.rank(module).lower <= 1


def test_an_export_whose_layers_were_tied_is_not_free(torch):
    net = {"patches": 4, "templates": 2, "channels": 2, "pooling": "product", "shared": True}
    module = to_torch(net, {"layers": [[[[1, 2], [3, 1]]], [[[1, 0], [0, 1]]]], "output": [1, 1]})
    module.layer1_weight = module.layer0_weight
    model = read_model(module)
    assert model.weights["layers"] == [[[[1, 2], [3, 1]]]] * 2
    assert "'layer0_weight' shares its memory" in model.larger[0]


@pytest.mark.parametrize("route", ["module", "tracer", "dynamo"])
@pytest.mark.parametrize("beta", [2, 0.3])
def test_softplus_with_a_beta(torch, beta, route, tmp_path):
    nn, inputs = torch.nn, torch.randn(5, 2, 3)
    module = nn.Sequential(nn.Conv1d(2, 2, 1), nn.Softplus(beta), nn.Flatten(), nn.Linear(6, 2)).eval()
    model = _read(torch, module, (2, 3), route, tmp_path)
    assert_close(ours(model, inputs.numpy()), module(inputs).detach(), 1e-5)
    assert (model.network.layers[0].activation.name, model.larger) == ("softplus", ())


def test_a_module_that_would_overflow_is_refused(torch):
    net = {"patches": 256, "templates": 2, "channels": 1, "pooling": "product", "window": "global"}
    with pytest.raises(ExpressiveError, match="would return inf"):
        to_torch(net, {"layers": [[[[1, 2]]]], "output": [1]})


def test_a_recurrent_module_gets_the_rank_of_its_own_weights(torch):
    """Its first step uses the state's weights on zeros, so they are not free, but nothing is rounded."""

    class Recurrent(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.head = torch.nn.RNN(2, 3, batch_first=True), torch.nn.Linear(3, 1)

        def forward(self, x):
            return self.head(self.cell(x.transpose(1, 2))[0][:, -1])

    torch.manual_seed(0)
    found = expressive.rank(Recurrent(), "left-right", input_shape=(2, 6))
    assert found.lower == found.upper == 8 and expressive.check(found).valid
