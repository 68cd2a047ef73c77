"""The manual's code, and the direction of imports."""

import ast
import re
from graphlib import TopologicalSorter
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
    "dcp",
    "errors",
    "tuning",
    "losses",
    "penalties",
    "kernels",
    "designs",
    "solvers",
    "models",
    "harness",
    "inference",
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


@pytest.mark.parametrize("layer", LAYERS[4:])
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


def _imports(file):
    """The package's modules that a file imports, wherever in the file that is."""
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = file.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for alias in node.names:
                options = (
                    base / f"{alias.name}.py",
                    base / alias.name / "__init__.py",
                    base.with_suffix(".py"),
                    base / "__init__.py",
                )
                yield next(option for option in options if option.exists()), alias.name


def test_no_import_cycle_and_no_private_name_crosses_a_file():
    imports = {file: list(_imports(file)) for file in (ROOT / "structsparse").rglob("*.py")}
    assert not [(file, name) for file, found in imports.items() for _, name in found if name.startswith("_")]
    TopologicalSorter({file: {source for source, _ in found} for file, found in imports.items()}).prepare()


def test_no_private_attribute_is_read_from_another_file():
    public = {"_replace", "_asdict", "_cache"}  # of named tuples, and Numba's one hook
    for file in (ROOT / "structsparse").rglob("*.py"):
        nodes = list(ast.walk(ast.parse(file.read_text("utf-8"))))
        attributes = [
            node for node in nodes if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr)
        ]
        own = {node.attr for node in attributes if isinstance(node.ctx, ast.Store)} | {
            getattr(node, "name", None) for node in nodes
        }
        foreign = {node.attr for node in attributes if getattr(node.value, "id", None) not in ("self", "cls")}
        assert foreign <= own | public, file
