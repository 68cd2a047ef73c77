"""The manual's code, and the direction of imports."""

import ast
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]
LAYERS = [
    "arrays",
    "penalties",
    "kernels",
    "solvers",
    "models",
    "harness",
    "plots",
    "theory",
    "simulations",
    "cli",
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    exec(compile("\n".join(BLOCK.findall(page.read_text("utf-8"))), str(page), "exec"), {"__name__": "page"})
    plt.close("all")


@pytest.mark.parametrize("layer", LAYERS[1:])
def test_imports_run_one_way(layer):
    imported = set()
    for file in (ROOT / "structsparse" / layer).rglob("*.py"):
        depth = len(file.relative_to(ROOT / "structsparse").parts)
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and (
                node.level == depth or "structsparse" in (node.module or "")
            ):
                imported.add((node.module or node.names[0].name).split(".")[0])
    assert "arrays" in imported
    assert imported <= set(LAYERS[: LAYERS.index(layer)])
