import runpy
import shutil
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = sorted((ROOT / "examples").glob("*.py"))


def unit_balls(names):
    assert np.argwhere(names["kinds"] == 3).tolist() == [[0, 1], [5, 7]]  # Nested, the last panel


def scad_thresholding(names):
    z = np.abs(names["least_squares"])
    fan_and_li = np.select([z <= 2, z <= 3], [np.maximum(z - 1, 0), 2 * z - 3], z)
    assert_allclose(np.abs(names["model"].coef_), fan_and_li, atol=1e-6)


def lla_steps(names):
    assert_allclose(names["norms"][-1], names["oracle"], atol=1e-6)
    assert names["norms"][2, 8] < 0.8 * names["oracle"][8]


def diabetes_hierarchy(names):
    first, second = names["first"], names["second"]
    lasso, cap = (coefs != 0 for _, coefs in names["fits"].values())
    assert (lasso[:, 10:] > (lasso[:, first] & lasso[:, second])).any()
    assert not (cap[:, 10:] > (cap[:, first] & cap[:, second])).any()


def new_penalty(names):
    truth, cap, own = (matrix != 0 for matrix in names["products"].values())
    assert own[truth].all()
    assert own.sum() < cap.sum()


def constrained_fit(names):
    assert names["steps"].value.min() > -1e-8


def verify_another_solver(names):
    assert [names["reports"][end].passed for end in (0, -1)] == [False, True]


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_an_example_shows_one_figure_and_what_its_text_says(script, monkeypatch):
    plt.switch_backend("agg")
    plt.close("all")
    shown = []
    monkeypatch.setattr(plt, "show", lambda: shown.append(len(plt.get_fignums())))
    names = runpy.run_path(str(script), run_name="__main__")
    plt.gcf().canvas.draw()
    plt.close("all")
    assert shown == [1]
    globals()[script.stem.partition("_")[2]](names)


def test_the_hook_builds_the_gallery(tmp_path):
    build = pytest.importorskip("mkdocs.commands.build").build
    from mkdocs.config import load_config

    shutil.copytree(ROOT / "docs" / "hooks", tmp_path / "docs" / "hooks")
    shutil.copy(ROOT / "docs" / "gallery.md", tmp_path / "docs")
    (tmp_path / "examples").mkdir()
    (tmp_path / "examples" / "line.py").write_text(
        '"""A line\n\nIt rises.\n"""\n'
        "import matplotlib.pyplot as plt\nplt.plot([1, 2])\nprint(6 * 7)\nplt.show()\n"
    )
    (tmp_path / "mkdocs.yml").write_text("site_name: test\nstrict: true\nhooks: [docs/hooks/gallery.py]\n")
    build(load_config(str(tmp_path / "mkdocs.yml")))
    page = (tmp_path / "site" / "gallery" / "index.html").read_text(encoding="utf-8")
    for part in (
        ">A line</h2>",
        "<p>It rises.</p>",
        'src="../figures/line.png"',
        "plt.plot([1, 2])",
        ">42\n",
    ):
        assert part in page
    assert plt.imread(tmp_path / "site" / "figures" / "line.png").std() > 0
