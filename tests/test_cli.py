import os
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor

import structsparse
from structsparse import GroupClassifier, GroupRegressor, InteractionRegressor, inference, losses, verify
from structsparse.cli import arguments, main, messages
from structsparse.harness.problems import SUITES
from structsparse.harness.sweep import sweep
from structsparse.models.criteria import RULES
from structsparse.penalties import (
    CAP,
    Contiguous,
    GroupLasso,
    GroupLog,
    HierarchicalSCAD,
    HierNet,
    Nested,
    OverlappingGroupLasso,
    Pairwise,
    SparseGroupLasso,
)

pytestmark = pytest.mark.filterwarnings("default::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": rng.normal(5, 2, 80), "b": rng.normal(size=80), "g": rng.choice(list("uvw"), 80)}
    )
    table["y"] = table.a * (1 + table.b) + 2 * (table.g == "w") + rng.normal(size=80)
    table.to_csv("data.csv", index=False)
    return table


@pytest.fixture
def run(capsys):
    def run(line, expected=0):
        code = main(shlex.split(line))
        output = capsys.readouterr()
        assert code == expected, output.err + output.out
        return output

    return run


FIT, VERIFY = "fit data.csv --target y", "verify data.csv --target y --coefficients c.csv"


def coefficients():
    return pd.read_csv("c.csv", index_col="name").coef


def test_help_and_version(run):
    assert all(name in run("--help").out for name in ("demo", "fit", "predict", "verify", "agree"))
    assert run("--version").out.startswith("structsparse 0.")


@pytest.mark.parametrize("line", ["fit --help", "fit --bogus"])
def test_help_and_usage_errors_load_no_library(line):
    code = f"import sys, structsparse.cli as cli; cli.main({line.split()}); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_the_flags_offer_the_librarys_choices():
    assert (RULES, tuple(SUITES)) == (arguments.RULES, arguments.SUITES)


def test_the_phrases_that_become_flags_are_still_in_the_library():
    files = Path(messages.__file__).parents[1].rglob("*.py")
    source = "".join(file.read_text("utf-8") for file in files if file.name != "messages.py")
    assert [text for text in messages._FLAGS if text not in source and not text.endswith(" must")] == []


def test_demo(run, monkeypatch):
    out = run("demo").out
    assert out.count("PASSED") == 2
    assert "poly(bmi, 3)" in out and "age:sex" in out
    monkeypatch.setattr("structsparse.cli.demo.verify", lambda *given: replace(verify(*given), passed=False))
    assert "FAILED" in run("demo", 1).out


def test_agree(run, monkeypatch):
    assert "agree on 3 of 3" in run("agree --suites groups --problems 3 --csv all.csv").out
    assert pd.read_csv("all.csv").penalty.tolist() == ["GroupLasso()", "GroupSCAD()", "GroupMCP()"]
    monkeypatch.setattr("structsparse.cli.agree.sweep", lambda *given: sweep(*given).assign(agreed=False))
    assert "DISAGREED: groups 0" in run("agree --suites groups --problems 1", 1).out


def test_the_default_sweep_meets_every_penalty():
    assert arguments.parser().parse_args(["agree"]).problems >= max(map(len, SUITES.values()))


def test_weighted_lasso_matches_scikit_learn(run, data):
    data.assign(w=(weights := 1 + np.arange(80) % 3)).to_csv("data.csv", index=False)
    run(f"{FIT} --drop g --weights w --penalty lasso --standardize none --alpha 0.5 --coefficients c.csv")
    lasso = Lasso(0.5, tol=1e-12).fit(data[["a", "b"]], data.y, weights)
    assert_allclose(coefficients(), [lasso.intercept_, *lasso.coef_], rtol=1e-6)


def test_binomial_predictions_match_scikit_learn(run, data):
    labels = np.where(np.arange(80) % 3 < 1 + (data.b > 0), "yes", "no")
    data.assign(y=labels).to_csv("data.csv", index=False)
    Path("new.csv").write_text("note;B;a\nx;0,5;4\n\ny;-1,5;7\n")
    flags = "--formula a+b --unpenalised a b --alpha 1 --predict new.csv --predictions p.csv"
    assert "'yes' against 'no'" in run(f"{FIT} --family binomial {flags}").out
    plain = LogisticRegression(C=1e12, tol=1e-10).fit(data[["a", "b"]].to_numpy(), labels)
    rows, written = [[4, 0.5], [7, -1.5]], pd.read_csv("p.csv")
    assert written.line.tolist() == [2, 4]
    assert written.prediction.tolist() == plain.predict(rows).tolist()
    assert_allclose(written["probability of yes"], plain.predict_proba(rows)[:, 1], atol=1e-5)


def test_poisson_with_an_offset_matches_scikit_learn(run, data):
    exposure = 1 + np.arange(80) % 4
    counts = np.random.default_rng(1).poisson(exposure * np.exp(data.b / 2))
    data[["b"]].assign(y=counts, t=np.log(exposure)).to_csv("data.csv", index=False)
    run(f"{FIT} --family poisson --offset t --alpha 0.001 --predict data.csv --predictions p.csv")
    rates = PoissonRegressor(alpha=0, tol=1e-10).fit(data[["b"]], counts / exposure, exposure)
    assert_allclose(pd.read_csv("p.csv").prediction, exposure * rates.predict(data[["b"]]), rtol=1e-5)


MODELS = {
    "--penalty mcp --lla-steps 1": GroupRegressor("mcp", lla_steps=1),
    "--penalty lasso --group a b": GroupRegressor("lasso", groups=[0, 0, 1]),
    "--formula 'bs(a, df=4) + a:b + g'": GroupRegressor(formula="bs(a, df=4) + a:b + g"),
    "--penalty cap --q inf --interaction-weight 2": InteractionRegressor(CAP(np.inf, 2)),
    "--penalty cap --squares --pairs A:b": InteractionRegressor(squares=True, pairs=[("a", "b")]),
    "--penalty cap --scad --a 4": InteractionRegressor(HierarchicalSCAD(CAP(), 4)),
    "--penalty hiernet --weak": InteractionRegressor(HierNet(strong=False)),
    "--penalty pairwise --standardize none": InteractionRegressor(Pairwise(), standardize=False),
    "--penalty contiguous --window 2 --q 3": InteractionRegressor(Contiguous(2, 3)),
    "--penalty nested --no-intercept": InteractionRegressor(Nested(), fit_intercept=False),
}


@pytest.mark.parametrize("flags", MODELS)
def test_flags_give_the_estimator_and_its_file_passes_only_at_its_alpha(run, data, flags):
    run(f"{FIT} {flags} --alpha 0.3 --coefficients c.csv --predict data.csv --predictions p.csv")
    X = data.drop(columns="y")
    expected = MODELS[flags].set_params(alpha=0.3).fit(X, data.y).predict(X)
    assert_allclose(pd.read_csv("p.csv").prediction, expected, atol=1e-8)
    assert "PASSED" in run(f"{VERIFY} {flags} --alpha 0.3 --tolerance 1e-6").out
    assert "FAILED" in run(f"{VERIFY} {flags} --alpha 3", 1).out


def test_folds_seed_rule_and_refit(run, data):
    out = run(f"{FIT} --alpha cv-1se --folds 3 --seed 4 --alphas 30 --refit --coefficients c.csv").out
    model = GroupRegressor(alpha="cv-1se", cv=3, random_state=4, alphas=30, refit=True)
    model.fit(data.drop(columns="y"), data.y)
    assert f"{model.path_.errors[model.path_.alphas == model.alpha_][0]:.6g}" in out
    assert_allclose(coefficients()[1:], model.coef_)


@pytest.mark.parametrize(
    "layout",
    [
        '"","s0"\n"(Intercept)",{i}\n"b",{b}\n"a",{a}\n"gv",{v}\n"gw",{w}\n',
        '"","term","estimate"\n"1","a",{a}\n"2","b",{b}\n"3","g[v]",{v}\n"4","g[w]",{w}\n',
        ",0\nconst,{i}\na,{a}\nb,{b}\ng[v],{v}\ng[w],{w}\n",
        "name,coef,\na,{a},\nb,{b},\ngv,{v},\ngw,{w},\n",
        "a\t{a}\nb\t{b}\ngv\t{v}\ngw\t{w}\n",
    ],
)
def test_verify_reads_other_programs_files(run, data, layout):
    lasso = Lasso(0.1, tol=1e-12).fit(np.c_[data.a, data.b, data.g == "v", data.g == "w"], data.y)
    data.assign(gv=1 * (data.g == "v"), gw=1 * (data.g == "w")).drop(columns="g").to_csv("d.csv", index=False)
    values = dict(zip("abvw", lasso.coef_), i=lasso.intercept_)
    Path("c.csv").write_text(layout.format(**values).replace("[", "").replace("]", ""))
    run(f"{VERIFY.replace('data', 'd')} --penalty lasso --standardize none --alpha 0.1")
    plain = np.linalg.lstsq(np.c_[np.ones(80), data.a, data.b, data.g == "v", data.g == "w"], data.y)[0]
    Path("c.csv").write_text(layout.format(**dict(zip("iabvw", plain))))
    run(f"{VERIFY} --alpha 0.001")


def test_verify_takes_products_of_uncentred_columns(run, data):
    model = InteractionRegressor(alpha=0.3).fit(X := data[["a", "b"]], data.y)
    raw = np.linalg.lstsq(np.c_[np.ones(80), X, X.a * X.b], model.predict(X))[0]
    pd.Series(raw, ["(Intercept)", "a", "b", "b:a"]).to_csv("c.csv")
    run(f"{VERIFY} --drop g --penalty cap --alpha 0.3")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("aa,1", "Line 2: There is no column 'aa'"),
        ("a:b,1\nb:a,2", "Line 3: 'b:a' is listed twice"),
        ("a,NA", "'NA' is not a finite number"),
        ("a,1,2", "Line 2 has 3 cell"),
        ("", "no coefficients"),
    ],
)
def test_faulty_coefficient_files(run, rows, message):
    Path("c.csv").write_text(f"name,coef\n{rows}\n")
    assert message in run(f"{VERIFY} --penalty cap --alpha 1", 2).err


@pytest.mark.parametrize("value", ["NA", "1.5*", "inf"])
def test_a_spoilt_first_coefficient_is_not_taken_for_a_header(run, value):
    Path("c.csv").write_text(f"(Intercept),{value}\na,0\n")
    assert f"Line 1: {value!r} is not a finite number" in run(f"{VERIFY} --alpha 100", 2).err


def test_users_text_stays_text_and_round_trips(run, data):
    names = {"a": "=1+1", "b": "'@b\x1b[2J", "g": "-g: x"}
    data.rename(columns=names).to_csv("data.csv", index=False)
    out = run(f"{FIT} --penalty cap --alpha 0.1 --coefficients c.csv").out
    assert "\x1b" not in out and r"\x1b[2J" in out
    assert all(name.startswith("'") for name in coefficients().index[1:])
    run(f"{VERIFY} --penalty cap --alpha 0.1")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target why", "--target: There is no column 'why'"),
        ("--drop y", "both --drop and --target"),
        ("--drop a b g", "No column is left"),
        ("--weights b", "--weights takes no negative numbers, but 'b' has -"),
        ("--family binomial", "needs two values in 'y'"),
        ("--alpha best", "neither a number"),
        ("--alpha -1", "--alpha must"),
        ("--alpha 1 --folds 3", "--folds has no use"),
        ("--folds 1", "--folds must"),
        ("--q 3", "--q does not go with --penalty scad"),
        ("--a 1", "--a must"),
        ("--penalty cap --weak", "--weak does not go"),
        ("--penalty cap --pairs a:z", "--pairs: There is no term 'z'"),
        ("--penalty contiguous", "needs --window"),
        ("--penalty pairwise --squares", "--squares cannot go"),
        ("--formula 'y ~ a'", "--target"),
        ("--formula 'a + y'", "--target"),
        ("--formula 'a + b' --drop b", "both --drop and --formula"),
        ("--predict data.csv", "go together"),
        ("--plots p.doc", ".png"),
        ("--coefficients ./data.csv", "would overwrite an input"),
        ("--coefficients o --predict data.csv --predictions o", "would overwrite --coefficients"),
        ("--coefficients nowhere/c.csv", "no folder"),
        ("--bogus", "--bogus"),
    ],
)
def test_errors_are_one_line(run, flags, message):
    output = run(f"{FIT} {flags}", 2)
    assert message in output.err and output.err.count("\n") == 1 and not output.out


@pytest.mark.parametrize("column", ["a", "y"])
@pytest.mark.parametrize("cell", ["2,5", "about 3"])
def test_a_spoilt_number_is_refused_with_its_line(run, data, column, cell):
    data[column] = data[column].astype(object).mask(data.index == 7, cell)
    data.to_csv("data.csv", index=False)
    assert f"{cell!r} at line 9" in run(FIT, 2).err


def test_identifiers(run, data):
    data.assign(id=[f"p{k}" for k in range(80)]).to_csv("data.csv", index=False)
    assert "--drop" in run(FIT, 2).err
    data.assign(id=range(80)).to_csv("data.csv", index=False)
    assert (
        run(FIT).err
        == "structsparse: warning: Column 'id' counts the rows; if it is an identifier, --drop it.\n"
    )


def test_a_failed_run_leaves_the_files_whole(run, monkeypatch):
    Path("c.csv").write_text("old")
    Path("new.csv").write_text("a,b,g\n1,1,u\n1,1,z\n")
    flags = f"{FIT} --penalty cap --alpha 0.01 --coefficients c.csv"
    assert "unseen level 'z' at line 3" in run(f"{flags} --predict new.csv --predictions p.csv", 2).err
    assert "NOT CONVERGED" in run(f"{flags} --max-iter 1 --tol 1e-15", 1).out

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("structsparse.cli.overview.save_overview", interrupt)
    assert run(f"{flags} --plots p.png", 130) == ("", "")
    assert sorted(os.listdir()) == ["c.csv", "data.csv", "new.csv"]
    assert Path("c.csv").read_text() == "old"


@pytest.mark.parametrize("flags", ["--penalty cap --alphas 10", "--alpha 100"])
def test_plots(run, flags):
    assert not run(f"{FIT} {flags} --plots p.png").err
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_a_term_that_cannot_be_plotted_costs_only_its_panel(run, data):
    data.assign(b=data.a + np.exp(data.b)).to_csv("data.csv", index=False)
    output = run(f"{FIT} --formula 'a + log(b - a)' --alpha 0.1 --plots p.png --coefficients c.csv")
    assert "warning: 'log(b - a)' cannot be plotted" in output.err
    assert sorted(os.listdir()) == ["c.csv", "data.csv", "p.png"]


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "structsparse", *FIT.split()]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.fixture
def gappy(data):
    table = data.assign(a=data.a.mask(data.index % 10 == 3), g=data.g.mask(data.index == 5))
    table.to_csv("data.csv", index=False)
    return table


def test_gaps_are_an_error_that_names_the_flag(run, gappy):
    error = run(FIT, 2).err
    assert "'a' (8), 'g' (1)" in error and "--on-missing impute" in error and "--on-missing drop" in error
    assert "--on-missing drop" in run("fit data.csv --target a --on-missing impute", 2).err


@pytest.mark.parametrize("penalty", ["lasso", "cap"])
def test_imputation_is_the_librarys(run, gappy, penalty):
    flags = f"--on-missing impute --penalty {penalty} --alpha 0.1"
    assert not run(f"{FIT} {flags} --coefficients c.csv --predict data.csv --predictions p.csv").err
    kind, X = GroupRegressor if penalty == "lasso" else InteractionRegressor, gappy.drop(columns="y")
    model = kind(penalty, alpha=0.1, on_missing="impute").fit(X, gappy.y)
    assert_allclose(pd.read_csv("p.csv").prediction, model.predict(X), atol=1e-8)
    assert "PASSED" in run(f"{VERIFY} {flags}").out


def test_dropped_rows_take_their_weights_along_and_are_counted(run):
    Path("data.csv").write_text("x,y,w,note\n0,0,1,\n1,1,1,\n,9,7,\n2,5,2,\n3,,1,\n")
    flags = "--formula x --weights w --alpha 0 --on-missing drop"
    assert "3 (2 more dropped" in run(f"{FIT} {flags} --coefficients c.csv").out
    assert coefficients()["x"] == pytest.approx(29 / 11)
    assert "3 (2 more dropped" in run(f"{VERIFY} {flags}").out
    assert "most often in 'note'" in run(f"{FIT} --on-missing drop", 2).err


@pytest.mark.parametrize(
    ("rows", "empty"), [("1,0,\n,1,u\n2,1,v\n", [False, True, False]), (",1,u\n", [True])]
)
def test_no_row_to_predict_is_dropped(run, gappy, rows, empty):
    gappy.assign(y=(gappy.y > 5).astype(int).mask(gappy.index == 0)).to_csv("data.csv", index=False)
    Path("new.csv").write_text(f"a,b,g\n{rows}")
    flags = (
        "--family binomial --alpha 5 --unpenalised a --on-missing drop --predict new.csv --predictions p.csv"
    )
    assert f"1 of the {len(empty)} rows to predict" in run(f"{FIT} {flags}").err
    written = pd.read_csv("p.csv", dtype=str)
    assert written["probability of 1"].isna().tolist() == written.prediction.isna().tolist() == empty
    assert set(written.prediction.dropna()) <= {"0", "1"}


def test_prediction_needs_only_the_selected_columns_and_the_offset(run, data):
    flags = f"{FIT} --formula 'a + g + offset(2 * b)' --alpha 50 --unpenalised a"
    flags += " --predict new.csv --predictions p.csv"
    data[["b", "a"]].to_csv("new.csv", index=False)
    run(flags)
    line = np.polyval(np.polyfit(data.a, data.y - 2 * data.b, 1), data.a)
    assert_allclose(pd.read_csv("p.csv").prediction, line + 2 * data.b)
    for name in "ab":
        data.drop(columns=name).to_csv("new.csv", index=False)
        assert f"needs the column {name!r}" in run(flags, 2).err


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("--factors k", ["`my flag`TRUE", "factor(k)2", "factor(k)3", "gBanana", "gcherry"]),
        ("--factors k", ["my flag[T.True]", "C(k)[T.2]", "C(k)[T.3]", "g[T.Banana]", "g[T.cherry]"]),
        ("--formula '`my flag` + C(k) + g'", ["my flagTRUE", "as.factor(k)2", "k3", "gBanana", "gcherry"]),
        (
            "--formula '`my flag` + C(k) + g'",
            ["my flag", 'relevel(factor(k), ref = "2")1', "k3", "gBanana", "gcherry"],
        ),
    ],
)
@pytest.mark.parametrize("standardize", ["group", "none"])
def test_verify_reads_other_names_and_references(run, data, flags, names, standardize):
    rows = np.arange(80)
    X = pd.DataFrame(
        {
            "my flag": data.b > 0,
            "k": 1 + rows % 3,
            "g": data.g.map({"u": "apple", "v": "Banana", "w": "cherry"}),
        }
    )
    X.assign(y=data.y + 3 * X.k).to_csv("data.csv", index=False)
    dummies = np.c_[
        X["my flag"], X.k == int(names[1].rstrip("]")[-1]), X.k == 3, X.g == "Banana", X.g == "cherry"
    ]
    theirs = GroupRegressor("lasso", alpha=0.05, groups=[0, 1, 1, 2, 2], standardize=standardize == "group")
    theirs.fit(dummies, data.y + 3 * X.k)
    assert theirs.coef_.all()
    pd.Series([theirs.intercept_, *theirs.coef_], ["(Intercept)", *names]).to_csv("c.csv")
    run(f"{VERIFY} {flags} --penalty lasso --standardize {standardize} --alpha 0.05")
    run(f"{VERIFY} {flags} --penalty lasso --standardize {standardize} --alpha 0.2", 1)


def test_verify_reads_products_under_another_reference(run, data):
    X = data[["a", "g"]].astype({"g": pd.CategoricalDtype(list("wuv"))})
    u, v = (data.g == "u") * 1, (data.g == "v") * 1
    columns = np.c_[np.ones(80), data.a, u, v, data.a * u, data.a * v]
    for flags, model in {
        "--penalty cap": InteractionRegressor(alpha=0.01),
        "--penalty lasso --formula a*g": GroupRegressor("lasso", alpha=0.01, formula="a*g"),
    }.items():
        raw = np.linalg.lstsq(columns, model.fit(X, data.y).predict(X))[0]
        pd.Series(raw, ["(Intercept)", "a", "gu", "gv", "gu:a", "a:gv"]).to_csv("c.csv")
        run(f"{VERIFY} --drop b {flags} --alpha 0.01")


def test_references_that_cannot_be_adopted(run):
    Path("c.csv").write_text("gu,1\ngv,1\ngw,1\n")
    assert "Every level of 'g'" in run(f"{VERIFY} --alpha 1", 2).err
    Path("c.csv").write_text("gu,1\ngv,1\n")
    assert "level of 'g' is 'w'" in run(f"""{VERIFY} --alpha 1 --formula "C(g, Treatment('u'))" """, 2).err


def test_verify_needs_no_fit_of_our_own(run, monkeypatch):
    run(f"{FIT} --penalty cap --alpha 0.3 --coefficients c.csv")
    monkeypatch.setattr(InteractionRegressor, "fit", None)
    assert "PASSED" in run(f"{VERIFY} --penalty cap --alpha 0.3").out


@pytest.mark.parametrize("penalty", ["lasso", "cap"])
def test_released_coefficient_files_stay_readable(run, shared, penalty):
    files = f"{shared}/data/birthwt.csv --coefficients {shared}/released/{penalty}.csv"
    assert "PASSED" in run(f"verify {files} --target bwt --drop low --alpha 40 --penalty {penalty}").out


@pytest.mark.parametrize("flags", ["", "--formula ."])
@pytest.mark.parametrize(
    ("name", "values", "warns"),
    [
        ("id", 842302 + np.arange(80) ** 2, True),
        ("subjectID", np.arange(80) // 4, True),
        ("Sample code number", 1000025 + np.arange(80) ** 2, True),
        ("n", np.random.default_rng(0).permutation(80), True),
        ("lipid", np.arange(80) ** 2, False),
        ("lesion number", np.arange(80) % 4, False),
    ],
)
def test_numeric_identifiers_are_not_fitted_in_silence(run, data, flags, name, values, warns):
    data.assign(**{name: values}).to_csv("data.csv", index=False)
    assert ("if it is an identifier" in run(f"{FIT} --alpha 1 {flags}").err) == warns


def test_a_stabilised_fit_verifies_with_the_flags_that_it_prints(tmp_path, capsys, products):
    data, coefficients = tmp_path / "data.csv", str(tmp_path / "coef.csv")
    pd.DataFrame(products[0]).add_prefix("x").assign(y=1 * (products[1] > 0)).to_csv(data, index=False)
    shared = [str(data), "--target", "y", "--family", "binomial", "--coefficients", coefficients]
    assert main(["fit", *shared]) == 0
    printed = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.split("\n\n")[0].splitlines())
    shared += ["--alpha", printed["alpha"].split(",")[0]]
    assert main(["verify", *shared, *printed["stabilised"].split()]) == 0
    assert main(["verify", *shared]) == 1


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("--penalty sparse-group --l1-ratio 0.5", {"penalty": SparseGroupLasso(0.5)}),
        ("--penalty overlapping --set a b --set A", {"penalty": OverlappingGroupLasso([["a", "b"], ["a"]])}),
        (
            "--penalty overlapping --latent --set a b --set b g",
            {"penalty": OverlappingGroupLasso([["a", "b"], ["b", "g"]], True)},
        ),
        ("--penalty lasso --ridge-ratio 0.5", {"penalty": GroupLasso(ridge_ratio=0.5)}),
        ("--penalty log --a 2", {"penalty": GroupLog(2)}),
        ("--bounds *=-0.1:0.2 b=:0", {"bounds": {"a": (-0.1, 0.2), "g": (-0.1, 0.2), "b": (None, 0)}}),
    ],
)
def test_ready_made_penalties(run, data, flags, options):
    run(f"{FIT} {flags} --alpha 0.1 --coefficients c.csv")
    model = GroupRegressor(alpha=0.1, **options).fit(data[["a", "b", "g"]], data.y)
    assert_allclose(coefficients(), [model.intercept_, *model.coef_], atol=1e-8)
    run(f"verify data.csv --target y {flags} --alpha 0.1 --coefficients c.csv")


@pytest.fixture
def outcomes(data):
    """data.csv with a response of each kind, which the formula leaves alone."""
    rng = np.random.default_rng(1)
    table = data.assign(
        other=rng.normal(data.b),
        cost=np.exp(data.y / 10),
        count=rng.poisson(np.exp(data.b)),
        kind=pd.qcut(rng.normal(data.y, 4), 3, ["low", "mid", "=top"]).astype(str),
        entry=rng.uniform(0, 0.1, 80),
        time=0.2 + rng.exponential(np.exp(-data.b)),
        status=rng.choice(["dead", "Dead", "alive"], 80),
        site=rng.choice(["north", "south"], 80),
        subject=np.arange(80) // 2,
    )
    table.to_csv("data.csv", index=False)
    return table


COX = "--target time --family cox --event status --event-value dead"
TERMS = {"formula": "a + b + g", "alpha": 0.02}
FAMILIES = {
    "--target y other": lambda t: ("Regressor", {}, t[["y", "other"]], {}),
    "--target y --family huber --delta 2": lambda t: ("Regressor", {"family": losses.Huber(2)}, t.y, {}),
    "--target y --family quantile --tau 0.3": lambda t: (
        "Regressor",
        {"family": losses.Quantile(0.3)},
        t.y,
        {},
    ),
    "--target cost --family gamma": lambda t: ("Regressor", {"family": losses.Gamma()}, t.cost, {}),
    "--target count --family negative-binomial --theta 2": lambda t: (
        "Regressor",
        {"family": losses.NegativeBinomial(2)},
        t["count"],
        {},
    ),
    "--target kind --family multinomial": lambda t: ("Classifier", {}, t.kind, {}),
    COX: lambda t: ("Cox", {}, np.c_[t.time, t.status != "alive"], {}),
    f"{COX} --start entry --strata site --ties breslow": lambda t: (
        "Cox",
        {"ties": "breslow"},
        np.c_[t.entry, t.time, t.status != "alive"],
        {"strata": t.site},
    ),
}


@pytest.mark.parametrize(("penalty", "design"), [("lasso", "Group"), ("cap", "Interaction")])
@pytest.mark.parametrize("flags", FAMILIES)
def test_each_outcome_is_fitted_verified_saved_and_predicted(run, outcomes, flags, penalty, design):
    kind, options, y, extras = FAMILIES[flags](outcomes)
    model = getattr(structsparse, design + kind)(penalty, **TERMS, **options).fit(outcomes, y, **extras)
    line = f"data.csv {flags} --formula 'a + b + g' --alpha 0.02 --penalty {penalty} --coefficients c.csv"
    times = "--times 0.5 2" * (kind == "Cox")
    run(f"fit {line} --save m.json --summary s.csv --predict data.csv --predictions first.csv {times}")
    assert "PASSED" in run(f"verify {line}").out
    run(f"predict m.json data.csv --predictions p.csv {times}")
    assert Path("p.csv").read_text() == Path("first.csv").read_text()
    written = pd.read_csv("p.csv", index_col="line")
    if kind == "Classifier":
        assert written.pop("prediction").str.lstrip("'").tolist() == model.predict(outcomes).tolist()
        assert_allclose(
            written[[f"probability of {name}" for name in model.classes_]], model.predict_proba(outcomes)
        )
    else:
        assert_allclose(written.filter(like="prediction").squeeze(), model.predict(outcomes), atol=1e-7)
    if times:
        assert_allclose(written.filter(like="survival"), model.predict_survival(outcomes, [0.5, 2], **extras))
    assert_allclose(pd.read_csv("s.csv").coef, model.summary().by_coefficient().coef, atol=1e-7)
    table = pd.read_csv("c.csv", index_col="name")
    table.loc["b", table.columns[0]] += 0.3
    table.to_csv("c.csv")
    run(f"verify {line}", 1)


def test_another_programs_columns_of_classes_are_found_by_name(run, outcomes):
    line = "data.csv --target kind --family multinomial --formula a+b --alpha 0.02 --coefficients c.csv"
    run(f"fit {line}")
    table = pd.read_csv("c.csv", index_col="name").set_axis(["=top", "low", "mid"], axis=1).rename_axis(None)
    table[["mid", "=top", "low"]].to_csv("c.csv")
    run(f"verify {line}")
    table.set_axis(["1", "2", "3"], axis=1).to_csv("c.csv")
    assert "must name a column for each of" in run(f"verify {line}", 2).err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target kind", "give --family multinomial"),
        ("--target kind --family binomial", "give --family multinomial"),
        ("--target y --family multinomial", "needs classes"),
        ("--target kind y --family multinomial", "takes one --target"),
        ("--target count --family gamma", "has 0.0 at line"),
        ("--target y --family huber", "needs --delta"),
        ("--target y --family quantile --tau 2", "--tau must"),
        ("--target y --tau 0", "--tau goes with --family quantile"),
        ("--target time --event status", "--event goes with --family cox"),
        ("--target time --family cox", "needs --event"),
        ("--target time --family cox --event status", "--event-value"),
        ("--target time --family cox --event status --event-value died", "has no 'died'"),
        (f"{COX} --start cost", "must end after its 'cost'"),
        ("--target y --predict data.csv --predictions p.csv --times 1", "--times is for a Cox model"),
        ("--target y --penalty cap --mfdr", "--mfdr cannot take the penalty CAP()"),
        ("--target y --weights cost --split-inference", "--split-inference cannot take unequal"),
        ("--target y --cv-groups subject --split-inference", "needs independent rows"),
        ("--target y --splits 3", "--splits goes with --split-inference"),
        ("--target y --stability data.csv", "would overwrite an input"),
        ("--target y --formula 'I(g.str.len() * a)' --save m.json --coefficients c.csv", "Cannot save"),
    ],
)
def test_outcomes_and_findings_are_refused_in_the_words_of_the_flags(run, outcomes, flags, message):
    assert message in run(f"fit data.csv --formula 'a + b' {flags}", 2).err
    assert os.listdir() == ["data.csv"]


def test_the_file_may_follow_the_target(run):
    assert run("fit --target y data.csv --alpha 1").out == run(f"{FIT} --alpha 1").out
    assert "required: DATA" in run("fit --target y", 2).err


def test_findings_are_the_librarys(run, data):
    out = run(
        f"{FIT} --alphas 20 --seed 3 --held-out h.csv --stability s.csv --subsamples 10 --mfdr m.csv "
        "--split-inference i.csv --splits 3 --plots all.svg"
    ).out
    given = (
        GroupRegressor(alphas=20, random_state=3).fit(data.drop(columns="y"), data.y),
        data.drop(columns="y"),
        data.y,
    )
    for name, table in {
        "h": inference.held_out_error(*given),
        "s": inference.stability_selection(*given, n_subsamples=10),
        "m": inference.marginal_fdr(*given),
        "i": inference.split_inference(*given, n_splits=3),
    }.items():
        pd.testing.assert_frame_equal(pd.read_csv(f"{name}.csv"), pd.DataFrame(table), check_dtype=False)
        assert table.attrs["statement"] in " ".join(out.split())
    assert all(text in Path("all.svg").read_text() for text in ("selection frequency", "95% intervals"))


def test_findings_for_survival_keep_subjects_together(run, outcomes):
    line = f"fit data.csv {COX} --start entry --formula a+b+g --cv-groups subject --alphas 10 --plots all.png"
    out = run(f"{line} --held-out --stability --subsamples 4").out
    assert "hazard ratio" in out and "partial likelihood deviance in 5 folds" in out


def test_predict_reads_as_the_fit_did(run, data):
    data.assign(a=data.a.mask(data.index == 3, -999), g=data.g.map({"u": 1.1, "v": "1.10", "w": 2})).to_csv(
        "data.csv"
    )
    flags = "--factors g --offset b --missing -999 --on-missing drop --alpha 0.01"
    run(f"{FIT} {flags} --save m.json --predict data.csv --predictions first.csv")
    pd.read_csv("data.csv", dtype=str)[["g", "b", "a"]].rename(columns=str.upper).to_csv("new.csv", sep=";")
    assert "1 of the 80 rows" in run("predict m.json new.csv --predictions p.csv").err
    assert Path("p.csv").read_text() == Path("first.csv").read_text()
    assert "missing value" in run("predict m.json new.csv --predictions p.csv --on-missing raise", 2).err


def test_predict_refuses_what_it_cannot_stand_behind(run, data):
    X = data[["a", "g"]]
    GroupRegressor(alpha=0.01).fit(X, data.y, offset=data.b).save("m.json")
    line = "predict m.json data.csv --predictions p.csv"
    assert "name that column with --offset" in run(line, 2).err
    assert "needs the column 'c'" in run(f"{line} --offset c", 2).err
    assert "not a saved model" in run("predict data.csv m.json --predictions p.csv", 2).err
    assert "would overwrite an input" in run("predict m.json data.csv --predictions m.json", 2).err
    GroupRegressor(alpha=0.01).fit(data[["a", "b"]].to_numpy(), data.y).save("m.json")
    assert "fitted on an array" in run(line, 2).err
    with pytest.warns(ConvergenceWarning):
        GroupClassifier(alpha=0).fit(X, X.a > 5).save("m.json")
    assert "not certified" in run(line, 1).err and not Path("p.csv").exists()
