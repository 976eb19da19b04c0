"""Each lesson runs from top to bottom, and what is stored with it is what it shows."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

LESSONS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


def shown(notebook):
    """For each cell, how many figures it has, and its plain values, such as verdicts."""
    for cell in notebook.cells:
        bundles = [output.data for output in cell.get("outputs", []) if "data" in output]
        values = [output.data for output in cell.get("outputs", []) if output.output_type == "execute_result"]
        yield (
            sum("image/png" in data for data in bundles),
            [
                data
                for data in values
                if list(data) == ["text/plain"] and "explorer" not in data["text/plain"]
            ],
        )


@pytest.mark.long
@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_lesson(path, tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    notebook = nbformat.read(path, 4)
    stored = list(shown(notebook))
    assert any(figures for figures, _ in stored) and path.stat().st_size < 200_000
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    assert list(shown(notebook)) == stored


def test_a_result_is_plain_words_in_ipython():
    from IPython.core.formatters import DisplayFormatter

    import expressive

    found = expressive.rank(patches=4, templates=2, channels=2, pooling="product")
    data, _ = DisplayFormatter().format(found)
    assert data["text/plain"] == str(found) and "<table>" in data["text/html"]
