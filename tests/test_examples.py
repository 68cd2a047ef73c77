import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).resolve().parents[1]
SCRIPTS = sorted((ROOT / "examples").glob("*.py"))


def group_lasso(names):
    lasso, grouped = ((path.coefs != 0).argmax(axis=0).reshape(3, 3) for path in names["paths"].values())
    assert np.ptp(lasso, axis=1).all()
    assert not np.ptp(grouped, axis=1).any()


def unit_balls(names):
    assert np.argwhere(names["kinds"] == 3).tolist() == [[0, 1], [5, 7]]  # Nested, the last panel


def scad_thresholding(names):
    z = np.abs(names["least_squares"])
    fan_and_li = np.select([z <= 2, z <= 3], [np.maximum(z - 1, 0), 2 * z - 3], z)
    assert_allclose(np.abs(names["model"].coef_), fan_and_li, atol=1e-6)


def lla_steps(names):
    assert_allclose(names["norms"][-1], names["oracle"], atol=1e-6)
    assert names["norms"][2, 8] < 0.8 * names["oracle"][8]
    assert np.diff(names["weights"][1, names["active"]]).min() > 0.05  # no curve hides another


def diabetes_hierarchy(names):
    first, second = names["first"], names["second"]
    lasso, cap = (coefs != 0 for _, coefs in names["fits"].values())
    assert (lasso[:, 10:] > (lasso[:, first] & lasso[:, second])).any()
    assert not (cap[:, 10:] > (cap[:, first] & cap[:, second])).any()


def new_penalty(names):
    for values in (names["errors"], names["false"]):
        plain, *heavier, own = values.mean(axis=0)
        assert own < min(heavier) < plain - 0.4 * (plain - own)


def constrained_fit(names):
    free, monotone = names["fits"].values()
    assert free[1].min() < -0.05 and monotone.min() > -1e-8
    for fit in (free, monotone):
        assert list(np.linalg.norm(fit, axis=1) > 1e-5) == [True] * 2 + [False] * 4


def prototype_at_speed(names):
    assert names["model"].solver_ == "fast" and names["report"].passed
    assert_allclose(*names["coefs"].values(), atol=1e-3)  # Clarabel's error at its defaults


def buggy_solver(names):
    both, weights, fixed = names["reports"].values()
    step = 60 / np.linalg.norm(names["X"] - names["X"].mean(axis=0), 2) ** 2
    assert both.optimal_for == {"group_weights": 1, "alpha": pytest.approx(0.2 / step)}
    assert weights.optimal_for == {"group_weights": 1}
    assert fixed.passed and names["check"].passed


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
