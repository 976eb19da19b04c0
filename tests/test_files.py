"""Numbers and files as people type and save them, and the files that we write."""

import json
import os
import re
import stat
from inspect import signature

import numpy as np
import pytest
from filelock import FileLock
from mutation import bound_of

import expressive
from expressive import ExpressiveError, Network
from expressive.cli.commands import questions
from expressive.inputs.partition import read_rows

NET = {"patches": 4, "templates": 2, "channels": 2, "pooling": "max"}
FLAGS = "--patches 4 --templates 2 --channels 2 --pooling max"
IMAGE = Network(**NET | {"patches": "3x4"})
MASK = [[1, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 0]]


def test_thousands_are_read_as_we_print_them(cli):
    found = cli(
        "rank --patches 1,024 --templates 1,000 --channels 2,048 --pooling product --seed 1,234 --json"
    )
    net = found.json["network"]
    assert (net["patches"], net["templates"], net["channels"]) == (1024, 1000, [2048] * 10)
    assert Network(**NET | {"channels": "64,128"}).channels == (64, 128)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rank --patches 4,8", "Write 4x8"),
        ("rank --patches 128,128", "128x128 or 128128"),
        ("rank --patches 1,024x4", "Write 1024"),
        ("rank --patches 1.000", "thousands or decimals"),
        ("rank --patches 8 --channels 1,024,2", "Write 1024"),
        ("rank --patches 2048 --rows 1,024", "Write 1024"),
        ("rank --templates 2,3", "one whole number"),
        ("rank --templates two", "one whole number, such as 8"),
        ("rank --patches 8x8 --kernel 3,3", "write 3x3"),
        ("spectrum --tolerance 0,5", "a point for decimals"),
        ("verify rank>0 --patches 4,8", "4|8"),
        ("verify rank>0 --channels 1..1,024", "Write 1024"),
        ("verify rank>min(5,1,000)", "Write 1000"),
        ("verify rank>0 --patches 256 --channels 1..3", "more than 4,096 architectures"),
    ],
)
def test_an_ambiguous_number_is_refused_with_its_cause(cli, line, cause):
    found = cli(line, *(f"--{key}={value}" for key, value in NET.items() if f"--{key}" not in line))
    assert found.status == 2 and cause in found.err


@pytest.mark.parametrize(
    "text",
    [
        "a,b,c,d\n1,0,0,1\n0,0,0,0\n0,1,1,0\n",
        "Mask 2 of the trial\n\n1 0 0 1\n0 0 0 0\n0 1 1 0\n",
        "My mask,,,\n,,,\nx0,x1,x2,x3\n1,0,0,1\n0,0,0,0\n0,1,1,0\n,,,\n",
        ",0,1,2,3\n0,1,0,0,1\n1,0,0,0,0\n2,0,1,1,0\n",
        "row,1,2,3,4\ntop,1,0,0,1\nmiddle,0,0,0,0\nlow,0,1,1,0\n",
        "1,,,1\n,,,\n,1,1,\n",
        "Title\n1\t\t\t1\n\t\t\t\n\t1\t1\n",
        "1,0;0,0;0,0;1,0\n0,0;0,0;0,0;0,0\n0,0;1,00;1,0;0,0\n",
        '"1,0","0,0","0,0","1,0"\n0,0,0,0\n0,1,1,0\n',
        "mask\n1,0\n0,0\n0,0\n1,0\n0,0\n0,0\n0,0\n0,0\n0,0\n1,0\n1,0\n0,0\n",
    ],
)
def test_ordinary_masks_are_read(tmp_path, text):
    (tmp_path / "mask.csv").write_text(text)
    assert read_rows(IMAGE, tmp_path / "mask.csv") == tuple(np.flatnonzero(MASK))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,0,0,1\n0,,0,0\n0,1,1,0\n", "line 2: it has 3 cells"),
        ("1,0,x,1\n0,0,0,0\n0,1,1,0\n", "line 1: .* has 'x'"),
        ("1;0;0;1\n0;0,5;0;0\n0;1;1;0\n", "line 2: .* has '0,5'"),
        ("1,0,0,1\n0,0,0,0\n0,1,1,0\n1,1,1,1\n", r"shape \(4, 4\)"),
        ("1,,,1\n,1,1,\n", "write the zeros out"),
        ("Title,,,\n,,,\n1,,,1\n,1,1,\n", "spacing or zeros"),
        ("1 1 1 1\n      1\n1 1 1 1\n", "line 2: it has 1 cells"),
        ("", "no line of zeros and ones"),
    ],
)
def test_a_doubtful_mask_is_refused(tmp_path, text, cause):
    (tmp_path / "mask.csv").write_text(text)
    with pytest.raises(ExpressiveError, match=cause):
        read_rows(IMAGE, tmp_path / "mask.csv")


def test_a_tensor_file_of_another_kind_is_read_or_named(tmp_path, cli):
    np.savez(tmp_path / "t.npz", tensor=np.eye(2))
    np.savez(tmp_path / "two.npz", a=np.eye(2), b=np.eye(2))
    (tmp_path / "t.csv").write_text("1,0\n0,1\n")
    (tmp_path / "t.pt").write_bytes(b"PK\x03\x04\x80")
    assert expressive.rank(tensor=tmp_path / "t.npz").lower == 2
    for name, cause in (
        ("two.npz", "one is needed"),
        ("t.csv", "JSON lists, or .npy"),
        ("t.pt", "a .pt file"),
    ):
        found = cli("rank --tensor", tmp_path / name)
        assert found.status == 2 and cause in found.err


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_damaged_arrays_are_refused_or_unchanged(tmp_path, save):
    path = tmp_path / "t.npz"
    save(path, np.arange(16).reshape(4, 4))
    whole, refused = path.read_bytes(), 0
    for place in range(len(whole)):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert np.ravel(
                bound_of(expressive.rank(tensor=path).certificate()["statement"])["tensor"]
            ).tolist() == list(range(16))
        except ExpressiveError:
            refused += 1
    assert refused > 50


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, data in (("net.json", NET), ("t.json", [[1, 2], [3, 4]]), ("mask.json", [1, 0, 1, 0])):
        (tmp_path / name).write_text(json.dumps(data))
    (tmp_path / "claims.toml").write_text('[[claim]]\nclaim = "rank >= 0"\nnetwork = "net.json"\n')
    (tmp_path / "link.json").symlink_to("net.json")
    (tmp_path / "m.onnx").write_bytes(b"a model")
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rank m.onnx --certificate m.onnx", "its own input"),
        ("rank net.json --certificate ./link.json", "its own input"),
        ("rank net.json --rows mask.json --certificate mask.json", "its own input"),
        ("realize --tensor t.json --pooling max --out t.json", "its own input"),
        ("analyze net.json --html net.json", "its own input"),
        ("survey net.json --out net.json", "its own input"),
        ("verify claims.toml --certificate net.json", "its own input"),
        (
            "realize --tensor t.json --pooling max --out a.json --certificate ./a.json",
            "both out and certificate",
        ),
        ("analyze net.json --html a --certificate a", "both"),
        ("verify claims.toml --save . --certificate case-1.json", "in this folder too"),
        ("analyze net.json --html a.html --certificate nowhere/a.json", "there is no folder"),
    ],
)
def test_no_output_destroys_another_file(folder, cli, line, cause):
    before, found = contents(folder), cli(line)
    assert found.status == 2 and cause in found.err
    assert contents(folder) == before


def test_every_flag_that_writes_a_file_is_guarded(folder, cli):
    (folder / "t.json").chmod(0o444)
    tried = 0
    for name, (function, _) in questions().items():
        for argument in {"certificate", "out", "html", "onnx", "coq"} & set(signature(function).parameters):
            if (name, argument) != ("check", "certificate"):
                with pytest.raises(ExpressiveError, match="read-only"):
                    function(**{argument: "t.json"})
                tried += 1
    assert tried > 12


def test_a_replaced_file_keeps_its_permissions_and_its_links(folder):
    (folder / "net.json").chmod(0o600)
    expressive.rank(NET, certificate="link.json")
    assert stat.S_IMODE(os.stat("net.json").st_mode) == 0o600 and (folder / "link.json").is_symlink()
    assert expressive.check("net.json").valid


def test_an_answer_with_nothing_to_save_says_that_the_file_is_older(folder, cli):
    before = contents(folder)
    found = cli(f"verify rank>=0 {FLAGS} --max-cases 1 --certificate t.json")
    assert found.status == 3 and "t.json was not written" in found.err and "older" in found.err
    with pytest.warns(UserWarning, match="older"):
        expressive.realize(tensor=[[1, 0], [0, 0]], pooling="average", out="t.json")
    assert contents(folder) == before


def test_no_output_replaces_the_file_of_a_running_survey(folder, cli):
    """The lock is held here as another process would hold it."""
    expressive.survey(NET, trials=2, out="ranks.json")
    (folder / "alias.json").symlink_to("ranks.json")
    found, before, tried = expressive.rank(NET), (folder / "ranks.json").read_bytes(), 0
    with FileLock(".ranks.json.lock"):
        for name, (function, _) in questions().items():
            for argument in {"certificate", "out", "html", "onnx", "coq"} & set(
                signature(function).parameters
            ):
                if (name, argument) != ("check", "certificate"):
                    with pytest.raises(ExpressiveError, match="a running survey"):
                        function(**{argument: "ranks.json"})
                    tried += 1
        with pytest.raises(ExpressiveError, match="a running survey"):
            found.certificate(folder / "alias.json")
    assert tried > 12 and (folder / "ranks.json").read_bytes() == before
    (folder / ".ranks.json.lock").touch()  # As a survey that was killed leaves it.
    assert cli("rank net.json --certificate ranks.json").status == 0 and expressive.check("ranks.json")


@pytest.mark.parametrize(
    ("line", "held"),
    [
        ("rank net.json --weights w.json", "your weights"),
        ("rank net.json --weights w.json --pooling product --inputs real", "your weights"),
        ("rank net.json --weights w.json --template-file own.npy", "your templates .* and your weights"),
        ("rank --tensor t.json", "your tensor"),
        ("realize --tensor t.json --pooling max", "your tensor"),
        ("widths --tensor t.json --pooling product", "your tensor"),
        ("rank net.json --kind gnn --edges 0-1,1-2,2-3", "your graph's edges"),
        ("rank net.json", None),
        ("counterexample net.json", None),
        ("verify rank<=1 net.json --for all", None),
    ],
)
def test_saving_a_certificate_names_the_users_data_in_it(folder, cli, line, held):
    (folder / "w.json").write_text(json.dumps({"layers": [[[[1, 2], [3, -4]]]] * 2, "output": [1, 1]}))
    np.save(folder / "own.npy", np.array([[1.5, 2], [0, 1], [3, 1]]))
    found = cli(f"{line} --certificate proof.json")
    assert expressive.check("proof.json")
    assert re.fullmatch(f"proof.json holds {held}\\. Share .*\n" if held else "", found.err)
