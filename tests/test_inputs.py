import json
import random
import re
from fractions import Fraction

import brute
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import expressive
from expressive import ExpressiveError, Network
from expressive.checker.description.keys import KEYS
from expressive.checker.graph.graph import build
from expressive.checker.graph.weights import Sparse, Weights, dense
from expressive.inputs import operators
from expressive.inputs.outputs import write_file
from expressive.inputs.partition import named_partitions, read_rows
from expressive.inputs.tensor import read_tensor
from expressive.inputs.weight_files import read_weights

BASE = {"patches": 8, "templates": 3, "channels": 3, "pooling": "max"}
CLEAN = Network(patches=8, templates=3, channels=[4, 4, 2], pooling="average", shared=True)
TINY = Network(patches=2, templates=2, channels=1, pooling="product")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", 'patches = 8\ntemplates = 3\nchannels = [4, 4, 2]\npooling = "average"\nshared = true'),
        (
            "réseau 网.TOML",
            '\ufeffPatches = 8.0\r\ntemplates = "3"\r\nchannels = " 4, 4 ,2 "\r\n'
            'pooling = "AVG"\r\nshared = "True"',
        ),
        (
            "a.json",
            '\ufeff{"patches": "8", "templates": 3.0, "channels": ["4", 4.0, 2], "pooling": " Mean ", '
            '"activation": "ReLU", "shared": true, "tree": null}',
        ),
        ("net", '{"patches": 8, "templates": 3, "channels": "[4,4,2]", "pooling": "mean", "shared": "yes"}'),
    ],
)
def test_files_as_people_write_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert Network.load(tmp_path / name) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.json", b'{"patches": 8, "patches": 4}', "'patches' is given twice"),
        ("a.toml", b"patches = 8\npatches = 4\n", "line 2"),
        ("a.toml", b"patches = 8\nPatches = 4\n", "given twice"),
        ("a.toml", "patches = 8".encode("utf-16"), "UTF-8"),
        ("a.toml", b"pooling = max", "not valid TOML"),
        ("a.json", b"[1, 2]", "table of keys"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.toml", b"channels = " + b"[" * 100_000, "nested too deeply"),
        ("a.json", b'{"patches": 1' + b"0" * 5000 + b"}", "too many digits"),
        ("a.json", b" " * (5 << 20), "larger than the limit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_name_the_file_and_the_cause(tmp_path, cli, name, content, cause):
    (tmp_path / name).write_bytes(content)
    outcome = cli("rank", tmp_path / name)
    assert outcome.status == 2 and name in outcome.err and cause in outcome.err


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"chanels": 3}, "Did you mean 'channels'"),
        ({"pooling": "mx"}, "Did you mean 'max'"),
        ({"channels": [3, 3]}, "channels has 2 entries, but 8 patches with window 2 make 3 hidden layers"),
        ({"channels": 0}, "channels: 0 is too small"),
        ({"templates": 2.5}, "whole number"),
        ({"templates": True}, "whole number"),
        ({"patches": float("nan")}, "not a finite"),
        ({"patches": "1e999999999"}, "digits"),
        ({"patches": 10**9}, "limit"),
        ({"channels": 10**5000}, "limit"),
        ({"patches": "2048x2048"}, "limit"),
        ({"window": [2, 2]}, "leave 2"),
        ({"window": [8, 2]}, "already leaves one position"),
        ({"window": 1}, "never get below"),
        ({"window": [[2, 2], 2]}, "one number"),
        ({"tree": [[0, 1], [2, 3]]}, "patch 4 is missing"),
        ({"tree": "[0,1,2,3,4,5,6,6]"}, "patch 6 is given twice"),
        ({"tree": list(range(9))}, "patch 8 is out of range"),
        ({"tree": list(range(8)), "shared": True}, "cannot be shared"),
        ({"pooling": "a - b", "window": 4}, "not associative"),
        ({"activation": "softmax"}, "irrational"),
        ({"pooling": "log(exp(a) + exp(b))"}, "not exact arithmetic"),
        ({"activation": '__import__("os")'}, "not exact arithmetic"),
        ({"activation": "z + 9**9**9"}, "not exact arithmetic"),
        ({"activation": "((z**8)**8)**8"}, "too large"),
        ({"activation": "z * max(z, 0)"}, "neither a polynomial nor piecewise linear"),
        ({"kernel": 9, "padding": "valid"}, "does not fit"),
        ({"groups": 2}, "groups must divide"),
    ],
)
def test_bad_networks_name_the_cause(keys, cause):
    with pytest.raises(ExpressiveError, match=cause):
        Network(**BASE | keys)


def test_layers_and_partitions():
    below = build(Network(**BASE | {"patches": 5})).tree.patches_below()
    assert list(below.values())[5:] == [[0, 1], [2, 3], [4], [0, 1, 2, 3], [4], [0, 1, 2, 3, 4]]
    graph = build(Network(**BASE | {"patches": 3, "tree": [[0, 1], 2]}))
    pair, root = graph.tree.children
    assert [node.taps.ravel().tolist() for node in graph.linears] == [[0, 1], [pair, 2], [root]]
    image = Network(**BASE | {"patches": "2x3"})
    assert list(build(image).tree.children.values())[:2] == [[0, 1, 3, 4], [2, 5]]
    assert named_partitions(image) == {
        "even-odd": (0, 2, 4),
        "left-right": (0, 3),
        "top-bottom": (0, 1, 2),
        "checkerboard": (0, 2, 4),
    }


def test_flags_override_the_file(cli):
    answer = cli("rank examples/shallow-product.toml --patches 3 --tree [[0,1],2] --rows 0 --json").json
    assert answer["network"]["tree"] == [[0, 1], 2] and answer["rows"] == [0]


def test_a_chain_of_ten_thousand_patches_is_read_from_lists_and_files(tmp_path):
    tree = 0
    for patch in range(1, 10_000):
        tree = [tree, patch]
    net = Network(**BASE | {"patches": 10_000, "tree": tree})
    (tmp_path / "chain.json").write_text(json.dumps(net.describe()).replace('"[[', "[[").replace(']"', "]"))
    assert Network.load(tmp_path / "chain.json") == net and len(net.layers) == 9_999


@pytest.mark.parametrize(
    "text", ["1 0 1\n0 0 1\n", "\ufeff101\r\n001\r\n\r\n", "1,0,1.0\n0, 0, TRUE", "# rows\n1;0;1;0;0;1"]
)
def test_masks(tmp_path, text):
    net, path = Network(**BASE | {"patches": "2x3"}), tmp_path / "mask.txt"
    path.write_bytes(text.encode())
    np.save(tmp_path / "mask.npy", np.array([[1, 0, 1], [0, 0, 1]], dtype=bool))
    for rows in (path, str(path), tmp_path / "mask.npy", "5, 0,2", [0, 2, 5], [[1, 0, 1], [0, 0, 1]]):
        assert read_rows(net, rows) == (0, 2, 5)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,8", "out of range"),
        ("-1", "out of range"),
        ("1,1", "given twice"),
        ("even-od", "Did you mean"),
        ("top-bottom", "needs an image"),
    ],
)
def test_bad_rows(rows, cause):
    with pytest.raises(ExpressiveError, match=cause):
        read_rows(Network(**BASE), rows)


@pytest.mark.parametrize(
    ("patches", "rows", "meant"),
    [(16, "0011", (2, 3, 6, 7, 10, 11, 14, 15)), (4, "1100", (0, 1)), ("2x2", "01 10", (1, 2))],
)
def test_a_typed_mask_is_not_read_as_patches(patches, rows, meant):
    net = Network(**BASE | {"patches": patches})
    with pytest.raises(ExpressiveError, match="looks like a mask") as refusal:
        read_rows(net, rows)
    assert read_rows(net, re.search(r"repeat:[01/]+", str(refusal.value))[0]) == meant
    assert read_rows(Network(**BASE | {"patches": 16}), "10,11") == (10, 11)


def first_weight(source):
    return Fraction(dense(read_weights(source, build(TINY)).at(0, 0)).tolist()[0][0])


def test_a_decimal_is_read_as_written_and_a_float_as_binary(tmp_path):
    text = '{"layers": [[[[0.1, "-3/7"]]]], "output": [1]}'
    (tmp_path / "w.json").write_text(text)
    np.savez(tmp_path / "w.npz", layer0=[[[0.1, 2]]], output=[1])
    assert first_weight(tmp_path / "w.json") == Fraction(1, 10)
    assert first_weight(json.loads(text)) == first_weight(tmp_path / "w.npz") == Fraction(0.1)
    assert first_weight({"layers": [[[[2**64 + 1, 0.5]]]], "output": [1]}) == 2**64 + 1


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        ({"layers": [[[[1, 2, 3]]]], "output": [1]}, r"layers\[0\]\[0\]\[0\] has 3 entries, but needs 2"),
        (
            {"layers": [[[[1, float("nan")]]]], "output": [1]},
            r"layers\[0\]\[0\]\[0\]\[1\]: nan is not a finite",
        ),
        ({"layers": [[[[1, "1/0"]]]], "output": [1]}, "not a number"),
        ({"layers": [[[[1, 2]]] * 3], "output": [1]}, "has 3 matrices"),
        ({"layers": [[[[1, 2]]]], "output": [1, 2]}, "output has 2 entries"),
        ({"layers": [[[[1, 2]]]], "outputs": [1]}, "Did you mean 'output'"),
        ({"layers": [], "output": [1]}, "needs 1: one for each hidden layer"),
    ],
)
def test_bad_weights(weights, cause):
    with pytest.raises(ExpressiveError, match=cause):
        expressive.rank(TINY, weights=weights)


def test_large_weights_are_written_compactly_and_read_back():
    net = Network(patches=64, templates=2, channels=2000, pooling="max", window="global")
    matrix = Sparse((2000, 2), Fraction(1, 3), ((None, 0, 5), (7, None, -1)))
    text = json.dumps(Weights(((matrix,) * 64, (Sparse((1, 2000), 1),))).describe())
    read = read_weights(json.loads(text), build(net))
    assert len(text) < 300 and (dense(read.at(0, 63)) == dense(matrix)).all()
    assert dense(matrix)[6:8].tolist() == [[5, Fraction(1, 3)], [-1, -1]]


def test_one_of_several_outputs_is_the_score():
    net = Network(patches=4, templates=2, channels=2, pooling="product", outputs=2)
    weights = brute.random_weights(random.Random(1), net) | {"output": [[1, 0], [1, 1]]}
    assert [expressive.rank(net, "left-right", weights, output=k).lower for k in (0, 1)] == [1, 2]


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(self, data):
        self.touch()
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(type(tmp_path), "write_bytes", full_disk)
    with pytest.raises(ExpressiveError, match="No space"):
        write_file(tmp_path / "out", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]


ATOMS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-1, 5),
    st.floats(),
    st.text("0123,[]x./- e_", max_size=8),
    st.text(max_size=4),
    st.sampled_from(["global", "full", "same", "none", "max", "mirror", "recurrent", 10**400]),
)
WORDS = st.sampled_from(["layers", "output", "F", "fill", "set", "repeat", "matrix"])
JUNK = st.recursive(
    ATOMS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3), max_leaves=8
)


def survives(read):
    try:
        return read()
    except ExpressiveError as fault:
        assert 0 < len(str(fault)) < 600


@settings(max_examples=500)
@given(st.dictionaries(st.sampled_from(sorted(KEYS)), JUNK, max_size=3))
def test_fuzzed_networks_are_refused_or_rebuilt_from_their_description(keys):
    if net := survives(lambda: Network(**BASE | keys)):
        assert build(Network(**json.loads(json.dumps(net.describe())))).site_reads == build(net).site_reads


@settings(max_examples=300)
@given(JUNK)
def test_fuzzed_weights_rows_and_tensors_raise_only_our_error(junk):
    survives(lambda: read_rows(TINY, junk))
    survives(lambda: read_tensor(junk))
    for weights in (
        junk,
        *({"layers": layers, "output": junk} for layers in ([junk], [[junk]], [[[[1, 2]]]])),
    ):
        survives(lambda weights=weights: read_weights(weights, build(TINY)))


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*"z12+-*/^(),. ", "max(", "abs(", "**", "1e9", "a", "\0", "\\", "'"]), max_size=9
    )
)
def test_fuzzed_operators_raise_only_our_error(pieces):
    survives(lambda: operators.activation("".join(pieces)))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,0\n0,1\nThe end", "line 3.*'The end'"),
        ("1,0\n0,", "line 2: it has 1 cells"),
        ("1,0\n#REF!,1", "line 2.*REF"),
    ],
)
def test_a_bad_mask_names_its_line(tmp_path, text, cause):
    (tmp_path / "mask.csv").write_text(text)
    with pytest.raises(ExpressiveError, match=cause):
        expressive.rank(patches="2x2", templates=2, channels=1, pooling="max", rows=tmp_path / "mask.csv")


def test_compare_needs_no_pooling_and_keeps_idle_layers(tmp_path):
    path = tmp_path / "net.toml"
    path.write_bytes(b"patches = 4\rtemplates = 2\rchannels = 2\r")
    assert expressive.compare(path).analyses["max"].network.channels == (2, 2)
    idle = expressive.compare(path, pooling="none,max", window="1,4").analyses["product"].network
    assert idle["pooling"] == ["none", "product"]
