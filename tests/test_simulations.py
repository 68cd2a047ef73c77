import subprocess
import sys
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from structsparse.simulations import (
    averages,
    experiment_1,
    experiment_2,
    grid,
    hierarchical_truth,
    replicate,
)
from structsparse.simulations.__main__ import main
from structsparse.simulations.guo_simulations import PUBLISHED_TABLE_1


@pytest.fixture
def study(capsys):
    def run(*arguments, index):
        main([*map(str, arguments), "--csv"])
        return pd.read_csv(StringIO(capsys.readouterr().out), index_col=index)

    return run


def test_replications_depend_on_the_seed_alone():
    def draw(rng, centre):
        return [{"value": centre + rng.uniform()}]

    settings = grid(centre=[0, 10])
    rows = replicate(draw, settings, 4)
    assert rows.equals(replicate(draw, settings, 4, jobs=2))
    assert (rows["value"] // 1 == rows["centre"]).all()
    assert (pd.concat([rows, replicate(draw, settings, 4, seed=1)])["value"] % 1).round(9).nunique() == 16


def test_averages():
    rows = pd.DataFrame({"cell": list("bbaa"), "replication": [0, 1, 0, 1], "x": [1, 3, 0, 6]})
    assert averages(rows, ["cell"], ["x"]).to_dict() == {"x": {"b": 2, "a": 3}, "x_se": {"b": 1, "a": 3}}


def test_experiment_1_is_the_papers():
    X, y, groups, coef = data = experiment_1(n=40_000, sigma=3)
    top, bottom = X[:, 0::2].T, X[:, 1::2].T
    signal = 1.8 * top[0] - 1.2 * bottom[0] + top[2] + 0.5 * bottom[2] + top[4] + bottom[4]
    assert_allclose(X @ coef, signal, atol=1e-12)
    assert_allclose(X.mean(axis=0), 1 / 3, atol=0.01)
    assert np.std(y - signal) == pytest.approx(3, abs=0.05)
    # A bivariate normal with correlation 1/2 has this mass with both coordinates in the top third.
    assert np.mean(top[6] * top[7]) == pytest.approx(0.183, abs=0.008)
    assert (list(data.active), list(groups[:4])) == ([0, 2, 4], [0, 0, 1, 1])


def test_experiment_2_is_the_papers():
    data = experiment_2(n=40_000)
    x = data.X[:, 0::3].T
    signal = x[2] ** 3 + x[2] ** 2 + x[2] + x[5] ** 3 / 3 - x[5] ** 2 + 2 * x[5] / 3
    assert_allclose(data.X @ data.coef, signal, atol=1e-10)
    assert_allclose(np.cov(x), (1 + np.eye(16)) / 2, atol=0.03)
    assert list(data.active) == [2, 5]


@pytest.mark.parametrize(("hierarchy", "parents"), [("strong", 2), ("weak", 1), ("none", 0)])
def test_truths_have_the_stated_hierarchy(hierarchy, parents):
    present = hierarchical_truth(10, 5, 4, hierarchy) != 0
    first, second = np.array(np.triu_indices(10, 1))[:, present[10:]]
    assert present[:10].sum() == 5
    assert list(1 * present[first] + present[second]) == [parents] * 4


def test_the_published_table_is_copied_exactly(shared):
    lines = (shared / "papers" / "guo-2015.txt").read_text(encoding="utf-8").splitlines()
    rows = [line.translate(str.maketrans("()", "  ")).split() for line in lines if line.count("\t") == 4]
    printed = np.array([row[-6:] for row in rows if row[0] in ("Group", "SCAD")], dtype=float)
    assert_allclose(PUBLISHED_TABLE_1, printed[:, [0, 1, 4, 5, 2, 3]], rtol=0)


def test_rate(study):
    table = study("rate", "--quick", index=[0, 1])
    assert_allclose(table.loc[2, "slope"], 1, atol=0.2)
    noisy = table.loc[0.5]
    assert set(noisy.query("breaks_strong > 0").index) == {"Pairwise", "Nested", "lasso"}
    assert set(noisy.query("breaks_weak > 0").index) == {"Pairwise", "lasso"}


def test_spectrum(study):
    table = study("spectrum", "--quick", index=0)
    assert_allclose(table[["sample_smallest", "sample_largest"]], table[["smallest", "largest"]], rtol=0.1)
    assert table.eval("paper_lower < smallest <= largest < paper_upper").all()
    assert_allclose(table.loc[0, ["paper_lower", "smallest", "largest", "paper_upper"]], [0.25, 1, 1, 2])


def test_restricted_eigenvalue(study):
    table = study("restricted-eigenvalue", "--quick", index=0)
    assert table.loc[10, "upper"] < table.loc[40, "lower"]
    assert table.loc[40, "upper"] < table.loc[1000, "lower"]


def test_wide_eigenvalue(study):
    table = study("wide-eigenvalue", "--quick", index=1)
    assert list(table["n"]) == [75, 150, 225]
    assert table.loc[0.25, "s=1"] == 0 < table.loc[0.75, "s=1"] < 1


def test_noise(study):
    table = study("noise", "--quick", index=1)
    assert table.eval("beyond < allowed").all()
    assert table.loc[400, "beyond_unit"] < table.loc[25, "allowed"] < table.loc[25, "beyond_unit"]
    assert table.loc[400, "ratio"] == pytest.approx(3.2 / np.sqrt(np.log(465)), rel=0.05)  # of 465 normals


def test_oracle(study):
    table = study("oracle", "--quick", index=0)
    assert table.loc[100, "converged_lla"] < table.loc[800, "converged_lla"] == 1
    assert table.eval("two_step_lla <= converged_lla <= local_minimum").all()
    assert not table["at_printed_rate"].any()


def test_fixed_dimension(study):
    scad = study("fixed-dimension", "--quick", index=[0, 3]).loc[2, "group SCAD"]
    assert list(scad[["factors", "correct_zeros", "wrong_zeros"]]) == [2, 42, 0]
    assert 7 / 200 / 3 < scad["error"] < 3 * 7 / 200  # least squares on the seven true coefficients


def test_table1(study):
    table = study("table1", "--quick", index=[0, 3])
    cell = table.loc[1, "group SCAD"]
    assert cell["error_z"] == pytest.approx(
        (cell["error"] - 0.084) / np.hypot(cell["error_se"], 0.058 / 50**0.5)
    )
    assert cell["correct_zeros"] + cell["wrong_zeros"] == 2 * (210 - cell["factors"])
    assert (table["error"] / table["error_paper"]).between(0.2, 5).all()
    above = table.query("below_cut == 0")
    assert len(above) > 0
    assert_allclose(above["short_error"], above["error"], rtol=1e-4)


def test_table2(study, shared):
    path = shared / "data" / "bardet.csv"
    table = study("table2", path, "--quick", index=[0, 1])
    assert len(table) == 8
    assert_allclose(table["mse"] / table["relative"], pd.read_csv(path)["trim32"].var(ddof=0))
    assert table.eval("seen < 1 < unseen").all()


def test_bardet_inclusion(study, shared):
    table = study("bardet-inclusion", shared / "data" / "bardet.csv", "--quick", index=0)
    assert table["lasso_genes"].nunique() == 1
    assert table.eval("0 < scad_genes - outside <= lasso_genes").all()
    assert list(table["included"] == 1) == list(table["outside"] == 0)


def test_bardet_outliers(study, shared):
    path = shared / "data" / "bardet.csv"
    genes, distances = pd.read_csv(path).to_numpy()[:, 1:].reshape(120, 20, 5).swapaxes(0, 1), []
    for gene in genes:
        others = np.delete(gene, 79, axis=0)
        step = gene[79] - others.mean(axis=0)
        distances.append(np.sqrt(step @ np.linalg.solve(np.cov(others.T, ddof=0), step)))
    table = study("bardet-outliers", path, index=0)
    assert (table.index[0], table["largest_distance"].iloc[0]) == (80, pytest.approx(max(distances)))


def test_choosing(study):
    table = study("choosing", "--quick", index=2)
    assert_allclose(table["excess"], table["error"] - table.loc["CAP", "error"], atol=1e-12)
    assert (table["error"] < 0.4).all()  # a tenth of the signal's variance
    assert table.loc["SCAD(CAP)", "false"] < table.loc["CAP", "false"]


def test_diabetes(study):
    table = study("diabetes", "--quick", index=1)
    assert table["error"].between(0.3, 0.8).all()  # a linear model explains about half of the variance
    assert (table["false"] < table["terms"] / 2).all()


@pytest.mark.parametrize(("text", "message"), [(None, "No such file"), ("a,b\n1,2\n", "gglasso")])
def test_a_wrong_bardet_file_is_explained(tmp_path, capsys, text, message):
    if text:
        (tmp_path / "rats.csv").write_text(text)
    with pytest.raises(SystemExit, match="2"):
        main(["table2", str(tmp_path / "rats.csv")])
    assert message in capsys.readouterr().err


def test_the_module_runs_as_a_command():
    command = [sys.executable, "-m", "structsparse.simulations", "spectrum", "--quick", "--jobs", "1"]
    assert "paper_lower" in subprocess.run(command, capture_output=True, text=True, check=True).stdout
