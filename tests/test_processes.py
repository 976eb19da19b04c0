"""The program as a process: its terminal, its workers, and a machine that fails."""

import multiprocessing
import os
import platform
import signal
import subprocess
import sys
import time
import warnings

import pytest

import expressive
from expressive import MachineError
from expressive.cli.commands import answer
from expressive.errors import Notice
from expressive.running import progress
from expressive.running.executor import Workers

PROGRAM = [sys.executable, "-m", "expressive"]
FILE = "examples/deep-relu-max.toml"
NET = {"patches": 4, "templates": 2, "channels": 2, "pooling": "product"}


def complaints(text):
    """What is on standard error, but for the progress that a busy machine may show."""
    return [
        line
        for line in text.splitlines()
        if not any(mark in line for mark in ("working", " left", "done in"))
    ]


def test_an_ascii_locale_gets_plain_ascii():
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0", "NO_COLOR": "1"}
    printed = subprocess.check_output([*PROGRAM, "show", FILE], env=os.environ | locale).decode("ascii")
    assert "(x)_g" in printed and "\x1b" not in printed


@pytest.mark.parametrize("words", [["rank", FILE], ["rank", "--help"]])
def test_a_closed_pipe_is_quiet_and_no_verdict(words):
    reader, writer = os.pipe()
    os.close(reader)
    ended = subprocess.run([*PROGRAM, *words], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (ended.returncode, complaints(ended.stderr)) == (141, [])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_a_failure_of_the_machine(cli):
    with open("/dev/full", "w") as full:
        ended = subprocess.run([*PROGRAM, "rank", FILE], stdout=full, stderr=subprocess.PIPE, text=True)
    assert ended.returncode == 4 and "No space" in ended.stderr and "Traceback" not in ended.stderr
    found = cli(f"rank {FILE} --json --certificate /dev/full")
    assert found.status == 4 and "No space" in found.json["error"]


def test_our_own_fault_is_no_verdict(cli, monkeypatch):
    monkeypatch.setattr("expressive.analysis.rank.rank", lambda *arguments: 1 / 0)
    found = cli(f"rank {FILE}")
    assert found.status == 4 and "ZeroDivisionError" in found.err


def test_a_killed_worker_is_a_failure_of_the_machine():
    with pytest.raises(MachineError, match="worker process was killed"):
        list(Workers(2).map(signal.raise_signal, [signal.SIGKILL]))


def test_a_survey_runs_inside_a_pool():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        found = pool.apply(expressive.survey, [NET], {"trials": 3, "workers": 2})
    assert found.histogram == {4: 3}


def test_a_cluster_without_workers_is_reported_and_so_is_its_closing():
    from distributed import LocalCluster

    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        told = []
        with warnings.catch_warnings(), pytest.raises(MachineError, match="closed"):
            warnings.simplefilter("always", Notice)
            warnings.showwarning = lambda message, *place: told.append(str(message)) or cluster.close()
            expressive.survey(NET, trials=3, scheduler=cluster.scheduler_address)
    assert "has no workers" in told[0]


def test_ctrl_c_while_workers_start_is_quiet_and_two_surveys_never_share_a_file(tmp_path):
    path = tmp_path / "ranks.csv"
    words = [*PROGRAM, "survey", FILE, "--trials", "10000000", "--workers", "2", "--out", path]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        try:
            while not any(tmp_path.iterdir()) and process.poll() is None:
                time.sleep(0.01)
            time.sleep(0.2)
            with pytest.raises(expressive.ExpressiveError, match="a running survey is writing"):
                expressive.survey(FILE, trials=5, out=path)
        finally:
            os.killpg(process.pid, signal.SIGINT)
        assert complaints(process.communicate()[1]) == []
    assert process.returncode in (130, -signal.SIGINT)


def test_long_work_shows_progress_without_reporting_any(monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0.01)

    def slow_tensor(*templates):
        time.sleep(0.1)
        return 1

    expressive.rank(tensor=slow_tensor, patches=2, templates=2)
    assert "rank: working for" in capsys.readouterr().err


def run_python(script, folder, **variables):
    environment = os.environ | variables | {"PYTHONDONTWRITEBYTECODE": "1"}
    environment["PYTHONPATH"] = os.pathsep.join([str(folder), os.getcwd()])
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip()


def test_compiled_code_follows_its_helpers_and_survives_a_damaged_cache(tmp_path):
    head = "from expressive.numerics.compiling import compiled\n"
    (tmp_path / "user.py").write_text(
        f"{head}from helper import step\n@compiled\ndef run(x): return step(x)\n"
    )
    script, cache = "import user; print(user.run(1))", str(tmp_path / "cache")
    for step in (1, 20):
        (tmp_path / "helper.py").write_text(f"{head}@compiled\ndef step(x): return x + {step}\n")
        assert run_python(script, tmp_path, NUMBA_CACHE_DIR=cache) == str(1 + step)
    indexes = list(tmp_path.rglob("*.nbi"))
    for index in indexes:
        index.write_bytes(b"")
    assert indexes and run_python(script, tmp_path, NUMBA_CACHE_DIR=cache) == "21"


def test_answers_need_no_compiler(tmp_path):
    script = (
        "import numpy, expressive.algebra, expressive.numerics.kernel\n"
        f"print(expressive.algebra.rank_mod(numpy.eye(40, dtype=int), 7))\n"
        f"print(expressive.survey({NET}, trials=2).histogram)"
    )
    assert run_python(script, tmp_path, NUMBA_DISABLE_JIT="1") == "40\n{4: 2}"


def run_command(preparation, *words):
    """The program, in a process that runs this code first."""
    script = f"{preparation}\nfrom expressive.cli import main\nmain()"
    return subprocess.run([sys.executable, "-c", script, *map(str, words)], capture_output=True, text=True)


def run_out_of_memory(*arguments):
    return bytearray(2**60)


def test_lack_of_memory_is_no_verdict_of_the_checker(cli, tmp_path, monkeypatch):
    path = tmp_path / "proof.json"
    expressive.rank(NET, certificate=path)
    monkeypatch.setattr("expressive.checker.reader.build", run_out_of_memory)
    found = cli("check --json", path)
    assert found.status == 4 and "out of memory" in found.json["error"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_a_process_with_too_little_memory_exits_4(tmp_path):
    def limited(mebibytes, *words):
        line = ["sh", "-c", f'ulimit -v {mebibytes * 1024} && exec "$@"', "sh", sys.executable, "-m", *words]
        return subprocess.run(line, capture_output=True, text=True)

    path = tmp_path / "proof.json"
    path.write_text(f"[{'[],' * 3_000_000}[]]")
    for ended in (limited(60, "expressive", "rank", FILE), limited(60, "expressive.checker", path)):
        assert ended.returncode == 4 and "memory" in ended.stderr and "Traceback" not in ended.stderr


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs the GNU C library")
@pytest.mark.parametrize("call", ["ctypes.CDLL(None).exit(1)", "flint.fmpz_mat(2**20, 2**37)"])
def test_a_library_that_gives_up_is_no_verdict(call):
    preparation = f"import ctypes, flint, expressive.analysis.rank as rank\nrank.rank = lambda *given: {call}"
    ended = run_command(preparation, "rank", FILE, "--json")
    assert ended.returncode == 4 and "lack of memory" in ended.stderr and '{"error": ' in ended.stdout


def test_lack_of_memory_is_not_blamed_on_the_input(tmp_path, monkeypatch):
    with pytest.raises(MemoryError):
        expressive.rank(tensor=run_out_of_memory, patches=2, templates=2)
    monkeypatch.setattr("numpy.load", lambda *arguments, **options: run_out_of_memory())
    with pytest.raises(MemoryError):
        expressive.rank(NET, rows=tmp_path / "mask.npy")


def test_a_workers_lack_of_memory_reaches_the_command(capsys):
    assert answer(lambda: list(Workers(2).map(bytearray, [2**60])), as_json=False) == 4
    assert "out of memory" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_while_a_file_is_written_leaves_the_old_one_alone(tmp_path, name):
    preparation = (
        "import pathlib, signal\n"
        "signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        f"pathlib.Path.write_bytes = lambda path, data: signal.raise_signal(signal.{name})"
    )
    (tmp_path / "proof.json").write_text("old")
    ended = run_command(preparation, "rank", FILE, "--certificate", tmp_path / "proof.json")
    assert (ended.returncode, complaints(ended.stderr)) == (128 + getattr(signal, name), [])
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("proof.json", "old")]


def test_a_survey_keeps_its_file_from_others_and_ends_tidily_on_sigterm(cli, tmp_path):
    path = tmp_path / "ranks.json"
    words = [*PROGRAM, "survey", FILE, "--trials", "10000000", "--workers", "2", "--out", path]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not path.exists() and process.poll() is None:
                time.sleep(0.01)
            refused = cli(f"rank {FILE} --certificate", path)
        finally:
            process.terminate()
        assert complaints(process.communicate()[1]) == []
    assert refused.status == 2 and "a running survey" in refused.err
    assert (
        process.returncode == 143 and list(tmp_path.iterdir()) == [path] and "histogram" in path.read_text()
    )
