"""Every example in the manual, the proofs, the docstrings and `--help` runs."""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest

import expressive
from expressive.cli.commands import questions
from expressive.views.glossary import NOTATION, SYMBOLS, WORDS

ROOT = Path(__file__).parent.parent
PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("proofs/*.md")])
MODULES = [
    path for path in sorted(ROOT.glob("expressive/**/*.py")) if ">>> " in path.read_text(encoding="utf-8")
]
LOOSE = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MAY_SAY_NO = ("verify", "realize", "counterexample")


def label(path):
    return str(path.relative_to(ROOT))


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    for folder in ("examples", "proofs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "110")


def run_console(block, cli):
    for command, shown in re.findall(
        r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block.replace("\\\n", " "), re.MULTILINE
    ):
        program, *words = shlex.split(command, comments=True)
        assert program == "expressive"
        outcome = cli("", *words)
        assert outcome.status == 0 or (outcome.status == 1 and words[0] in MAY_SAY_NO), (command, outcome)
        assert not shown.strip() or doctest.OutputChecker().check_output(shown, outcome.out, LOOSE), (
            outcome.out
        )


@pytest.mark.parametrize("page", PAGES, ids=label)
def test_page(page, scratch, cli):
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "console":
            run_console(block, cli)
        elif language == "python":
            exec(block, names)
        elif language == "pycon":
            example = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            assert not doctest.DocTestRunner(optionflags=LOOSE).run(example, clear_globs=False).failed
            names = example.globs
        elif saved := re.match(r"# (\S+\.toml)\n", block):
            Path(saved[1]).write_text(block, encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([\w./-]+\.\w+)[#)]", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("path", MODULES, ids=label)
def test_docstrings(path, scratch):
    module = importlib.import_module(label(path).removesuffix(".py").replace("/", "."))
    examples = [each for each in doctest.DocTestFinder().find(module) if each.examples]
    assert examples
    for example in examples:
        assert (
            example.name.endswith("to_torch")
            or not doctest.DocTestRunner(optionflags=LOOSE).run(example).failed
        )


@pytest.mark.torch
def test_the_docstring_that_needs_pytorch():
    [example] = doctest.DocTestFinder().find(expressive.to_torch, globs={"to_torch": expressive.to_torch})
    assert doctest.DocTestRunner().run(example) == (0, 3)


def test_every_command_and_function_is_in_the_manual(cli):
    assert cli("--version").out == f"expressive {expressive.__version__}\n"
    manual = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    for name in [*questions(), *expressive.__all__]:
        assert f"`{name}" in manual
    for name in questions():
        assert f"Example: expressive {name}" in cli(f"{name} --help").out


def test_the_glossary_of_the_manual_is_the_one_that_the_product_shows():
    page = (ROOT / "docs/glossary.md").read_text(encoding="utf-8")
    rows = [row for row in re.findall(r"^\| (.+?) \| (.+) \|$", page, re.MULTILINE) if row[1] != "meaning"]
    assert rows == [*WORDS.items(), *SYMBOLS.items(), *NOTATION.items()]
