"""The hooks that build the manual, and its formulas."""

import json
import re
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

build = pytest.importorskip("mkdocs.commands.build", reason="needs the docs extra").build

ROOT = Path(__file__).resolve().parents[1]
EXAMPLE = '''"""A line

It rises as $x_1$.
"""
import matplotlib.pyplot as plt
print(6 * 7)
# %%
plt.plot([1, 2])
plt.show()
'''


@pytest.fixture
def site(tmp_path):
    """Builds the given pages under the project's settings, with one example."""
    from mkdocs.config import load_config

    def made_of(**pages):
        for folder in ("hooks", "assets"):
            shutil.copytree(ROOT / "docs" / folder, tmp_path / "docs" / folder)
        shutil.copy(ROOT / "mkdocs.yml", tmp_path)
        (tmp_path / "examples").mkdir()
        (tmp_path / "examples" / "line.py").write_text(EXAMPLE)
        for name, text in pages.items():
            (tmp_path / "docs" / f"{name}.md").write_text(text)
        build(load_config(str(tmp_path / "mkdocs.yml"), strict=True, nav=[f"{name}.md" for name in pages]))
        return tmp_path / "site"

    return made_of


def test_an_example_becomes_a_section_and_a_notebook(site):
    folder = site(gallery="# Gallery")
    page = (folder / "gallery.html").read_text("utf-8")
    for part in ('id="a-line"', 'src="figures/line.png"', 'href="notebooks/line.ipynb"', ">42\n", "<msub>"):
        assert part in page
    assert '<span class="kn">import</span>' in page
    assert not re.search(r'<(script|link|img)[^>]*"(https?:)?//', page)
    assert plt.imread(folder / "figures" / "line.png").std() > 0
    cells = json.loads((folder / "notebooks" / "line.ipynb").read_text("utf-8"))["cells"]
    assert ["".join(cell["source"]) for cell in cells] == [
        "# A line\n\nIt rises as $x_1$.",
        "import matplotlib.pyplot as plt\nprint(6 * 7)",
        "plt.plot([1, 2])\nplt.show()",
    ]


def test_blocks_share_their_names_and_show_their_output(site):
    folder = site(tutorial="```python\nx = 6\n```\n\n```python\nprint(x * 7)\n```")
    assert ">42\n" in (folder / "tutorial.html").read_text("utf-8")


def test_a_misspelt_command_stops_the_build(site, caplog):
    with pytest.raises(SystemExit):
        site(index=r"$\alhpa$")
    assert "unknown command" in caplog.text


def test_formulas_survive_a_repository_page():
    """There Markdown comes first: it eats escaped punctuation, and takes * and }_ for emphasis."""
    formulas = []
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
        formulas += re.findall(r"\$\$[^$]+\$\$|\$[^$\n]+\$", prose)
    assert len(formulas) > 50
    assert not [formula for formula in formulas if re.search(r"\\\W|[*|]|<\w|\W_", formula)]
