import ast
import subprocess
import sys
from pathlib import Path

import networkx

import expressive
from expressive.checker.rules.table import RULES

PACKAGE = Path(expressive.__file__).parent
ORDER = [
    "checker",
    "errors",
    "running",
    "inputs",
    "numerics",
    "algebra",
    "search",
    "symbolic",
    "analysis",
    "coq",
    "claims",
    "interop",
    "views",
    "api",
    "cli",
]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way():
    for place, package in enumerate(ORDER):
        for path in [*(PACKAGE / package).rglob("*.py"), *PACKAGE.glob(f"{package}.py")]:
            used = {name.split(".")[1] for name in imported(path) if name.startswith("expressive.")}
            assert used - {"__version__"} <= set(ORDER[: place + 1]), path


def test_no_module_imports_in_a_circle():
    """Imports inside functions and for type annotations count too."""
    modules = {
        ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in PACKAGE.rglob("*.py")
    }
    del modules["expressive"]  # It only lists the public names.
    graph = networkx.DiGraph(
        (module, name if name in modules else name.rpartition(".")[0])
        for module, path in modules.items()
        for name in imported(path)
    )
    assert graph.has_edge("expressive.api.ranks", "expressive.api.inputs")
    assert [circle for circle in networkx.strongly_connected_components(graph) if len(circle) > 1] == []


def test_each_rule_has_a_module_and_a_proof():
    modules = {path.stem for path in (PACKAGE / "checker/rules").glob("[a-z]*")} - {"table"}
    assert modules == set(RULES)
    for rule in RULES:
        assert f"| [`{rule}`]({rule}.md) |" in Path("proofs/README.md").read_text(encoding="utf-8")


def test_small_questions_load_no_heavy_library():
    script = (
        "import sys, expressive\n"
        "for name in ('product', 'relu-max', 'relu-average'):\n"
        "    str(expressive.analyze(f'examples/deep-{name}.toml'))\n"
        "print({'sympy', 'numba', 'z3', 'matplotlib', 'scipy', 'onnx'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
