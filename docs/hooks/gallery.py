"""A MkDocs hook that appends each script in examples/ to gallery.md, with its output and as a notebook."""

import ast
from pathlib import Path
from typing import NamedTuple

import nbformat
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from running import output_of

_EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
_CELL_BREAK = "# %%\n"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


class _Example(NamedTuple):
    title: str
    text: str
    cells: list[str]


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.src_uri != "gallery.md":
        return markdown
    parts = [markdown]
    for script in sorted(_EXAMPLES.glob("*.py")):
        example = _read(script)
        code = "".join(example.cells).strip()
        notebook = f"notebooks/{script.stem}.ipynb"
        files.append(File.generated(config, notebook, content=_notebook(example)))
        parts += [
            f"## {example.title}",
            example.text,
            output_of(code, {"__name__": "__main__"}, script.stem, files, config),
            f"Run `python examples/{script.name}`, or take the [notebook]({notebook}).",
            f"```python\n{code}\n```",
        ]
    return "\n\n".join(parts)


def _read(script: Path) -> _Example:
    source = script.read_text(encoding="utf-8")
    module = ast.parse(source)
    title, _, text = (ast.get_docstring(module) or "").partition("\n")
    code = "".join(source.splitlines(keepends=True)[module.body[0].end_lineno :])
    return _Example(title, text.strip(), code.split(_CELL_BREAK))


def _notebook(example: _Example) -> str:
    cells = [nbformat.v4.new_markdown_cell(f"# {example.title}\n\n{example.text}")]
    cells += [nbformat.v4.new_code_cell(cell.strip()) for cell in example.cells]
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": _KERNEL}))
