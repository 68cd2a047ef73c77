"""A MkDocs hook that runs the scripts in examples/ and appends them, with their figures, to gallery.md."""

import ast
import runpy
from contextlib import redirect_stdout
from io import BytesIO, StringIO
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import matplotlib.pyplot as plt
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
PAGE = "gallery.md"


class Outcome(NamedTuple):
    picture: bytes
    printed: str


_printed: dict[Path, str] = {}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    _printed.clear()
    for script in sorted(EXAMPLES.glob("*.py")):
        picture, _printed[script] = run(script)
        files.append(File.generated(config, _picture_address(script), content=picture))
    return files


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.src_uri != PAGE:
        return markdown
    return "\n\n".join([markdown, *(_section(script, printed) for script, printed in _printed.items())])


def run(script: Path) -> Outcome:
    plt.switch_backend("agg")
    picture = BytesIO()
    with patch.object(plt, "show"), redirect_stdout(StringIO()) as printed:
        runpy.run_path(str(script), run_name="__main__")
    plt.savefig(picture, format="png", dpi=130)
    plt.close("all")
    return Outcome(picture.getvalue(), printed.getvalue())


def _picture_address(script: Path) -> str:
    return f"figures/{script.stem}.png"


def _section(script: Path, printed: str) -> str:
    source = script.read_text(encoding="utf-8")
    module = ast.parse(source)
    title, _, text = (ast.get_docstring(module) or "").partition("\n")
    code = "\n".join(source.splitlines()[module.body[0].end_lineno :])
    parts = [
        f"## {title}",
        text.strip(),
        f"![{title}]({_picture_address(script)})",
        f"`python examples/{script.name}`",
        f"```python\n{code.strip()}\n```",
    ]
    return "\n\n".join([*parts, f"```text\n{printed}```"] if printed else parts)
