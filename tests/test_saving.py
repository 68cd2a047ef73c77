import json
import subprocess
import sys
from datetime import date
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from saved_models import FOLDER, MODELS, NEW, fitted, predictions, training
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import KFold

import structsparse
from structsparse import GroupClassifier, GroupRegressor, load, losses, verify
from structsparse.models.saving.files import checksum
from structsparse.penalties import GroupLasso

X, OUTCOMES = training()
y = OUTCOMES["number"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def round_trip(model, path):
    model.save(path)
    return load(path)


def forge(path, change):
    """An edit by someone who knows to mend the checksum."""
    document = json.loads(path.read_text())
    change(document["model"])
    path.write_text(json.dumps(document | {"checksum": checksum(document["model"])}))


def test_every_estimator_and_loss_has_a_saved_model():
    documents = [json.loads(file.read_text())["model"] for file in FOLDER.glob("*.v1.json")]
    assert {each["estimator"] for each in documents} == {n for n in structsparse.__all__ if n[0].isupper()}
    assert {each["fit"]["loss"].get("class", "Loss") for each in documents} >= set(losses.__all__) - {
        "Multinomial"
    }


@pytest.mark.parametrize("name", MODELS)
def test_version_1_files_predict_what_they_did(name):
    known, model = (
        json.loads((FOLDER / "predictions.json").read_text())[name],
        load(FOLDER / f"{name}.v1.json"),
    )
    for method, values in predictions(name, model).items():
        if isinstance(values[0], str):
            assert values == known[method]
        else:
            assert_allclose(values, known[method], rtol=1e-12, atol=1e-14)
    assert len(model.summary()) == len(model.selected_) > 0


def test_a_fresh_process_predicts_identically_from_python_and_the_command_line(tmp_path):
    before = {}
    for name in MODELS:
        model = fitted(name)
        loaded, before[name] = round_trip(model, tmp_path / f"{name}.json"), predictions(name, model)
        assert type(loaded) is type(model) and str(loaded.summary()) == str(model.summary())
        assert (loaded.alpha_, loaded.selected_) == (model.alpha_, model.selected_)
        assert_array_equal(loaded.certificate_, model.certificate_)
        assert set(vars(model)) - set(vars(loaded)) <= {"path_"}
        loaded.save(tmp_path / "again.json")
        assert (tmp_path / "again.json").read_text() == (tmp_path / f"{name}.json").read_text()
    code = """if True:
        import json, sys
        from saved_models import MODELS, NEW, NEW_WITH_GAPS, predictions
        from structsparse import load
        from structsparse.cli import main
        said = {name: predictions(name, load(f"{name}.json")) for name in MODELS}
        json.dump(said, open("said", "w"))
        for name in MODELS:
            {"imputed": NEW_WITH_GAPS, "array": NEW.drop(columns="ward")}.get(name, NEW).to_csv("new.csv")
            assert main(["predict", f"{name}.json", "new.csv", "--predictions", f"{name}.csv"]) == 0
    """
    folders = [str(Path(__file__).parents[level]) for level in (0, 1)]
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path[:0] = {folders}\n{code}"], cwd=tmp_path, check=True
    )
    assert json.loads((tmp_path / "said").read_text()) == before
    for name in MODELS:
        written = pd.read_csv(tmp_path / f"{name}.csv", dtype=str).filter(like="prediction")
        assert written.squeeze().to_numpy().tolist() == np.array(before[name]["predict"]).astype(str).tolist()


@pytest.mark.parametrize(
    "term",
    [
        "np.log1p(age) + sqrt(dose) + abs(dose - 1) + exp(-dose)",
        "I(age ** 2 / 10 - days % 3 + days // 2)",
        "I(((age > 50) & ~(dose <= 1)) | (ward == 'west'))",
        "I((age > 50) + (dose > 1))",
        "np.where(np.isin(ward, ['east', 'west']), np.sin(2 * np.pi * age / 12), np.clip(dose, 1, np.inf))",
        "C(days, contr.SAS) + C(ward, levels=['west', 'north', 'east', 'south']):dose",
        "bs(log(age), knots=[3.6, 4], degree=2) + cc(dose, df=3) + cs(days, df=3)",
        "I(center(age) * standardize(dose)) + poly(scale(age), 2, raw=True)",
        "ward/dose + . - days",
    ],
)
def test_formulas_are_computed_from_data_without_eval(path, monkeypatch, term):
    model = GroupRegressor("lasso", alpha=1e-4, formula=term, fit_intercept=False).fit(X, y)
    expected = model.predict(X)
    model.save(path)
    monkeypatch.setattr("structsparse.models.terms.transforms.eval", None, raising=False)
    assert_array_equal(load(path).predict(X), expected)
    assert load(path).terms_.column_names == model.terms_.column_names


@pytest.mark.parametrize(
    ("term", "culprit"),
    [("I(ward.str.len())", r"\.len"), ("np.hypot(age, dose)", "np.hypot"), ("round(age)", "round")],
)
def test_other_code_is_refused_at_saving(path, term, culprit):
    model = GroupRegressor(alpha=0.01, formula=term).fit(X, y)
    with pytest.raises(ValueError, match=f"Cannot save .* uses {culprit},"):
        model.save(path)
    assert not list(path.parent.iterdir())


CODE = "__import__('pathlib').Path('ran').touch()"


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["terms"]["formula"]["variables"][0].update(tree=CODE),
        lambda model: model["terms"]["formula"]["variables"][0].update(tree=None),
        lambda model: model["terms"]["formula"]["variables"][0]["tree"].update(call="np.save"),
        lambda model: model["terms"]["formula"]["variables"][0]["tree"].update(
            arguments=[{"constant": "np"}]
        ),
        lambda model: model["terms"]["formula"]["variables"][0]["learnt"][0].update(name="Q"),
        lambda model: model["options"].update(formula=f"I(age + len([{CODE}]))"),
        lambda model: model["options"].update(penalty={"class": "eval", "options": {}}),
        lambda model: model.update(estimator="load"),
        lambda model: model["fit"]["coefficients"]["outputs"][0]["coef"].pop(),
        lambda model: model.pop("fit"),
    ],
)
def test_a_forged_file_is_refused_and_runs_nothing(path, monkeypatch, change):
    monkeypatch.chdir(path.parent)
    GroupRegressor(alpha=0.01, formula="bs(age, df=4)").fit(X, y).save(path)
    forge(path, change)
    with pytest.raises(ValueError, match="is damaged"):
        load(path)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged, or is not a saved model"),
        (lambda text: "", "not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: '{"name": "another program"}', "not a model that structsparse saved"),
        (lambda text: "[1]", "not a model that structsparse saved"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "version 2, which is newer"),
        (lambda text: text.replace('"version": 1', '"version": "1"'), "damaged"),
        (lambda text: text.replace("west", "wist"), "checksum"),
    ],
)
def test_a_damaged_foreign_or_newer_file_gets_a_clear_error(path, spoil, message):
    path.write_text(spoil((FOLDER / "gaussian.v1.json").read_text()))
    with pytest.raises(ValueError, match=message):
        load(path)


def test_another_layout_of_the_same_content_loads(path):
    document = json.loads((FOLDER / "gaussian.v1.json").read_text())
    path.write_text(json.dumps(document, indent=4, sort_keys=True), "utf-8-sig", newline="\r\n")
    assert_array_equal(load(path).coef_, load(FOLDER / "gaussian.v1.json").coef_)


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def fill_the_disk(self, text, **options):
        with self.open("w") as file:
            file.write(text[:100])
        raise OSError("No space left on device")

    path.write_text("old")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        load(FOLDER / "gaussian.v1.json").save(path)
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]


def test_the_file_does_not_grow_with_the_rows(path):
    sizes = []
    for rows in (100, 5000):
        table, outcomes = training(rows)
        model = GroupRegressor(alphas=5, formula="bs(age, df=5) + ward", cv=list(KFold(3).split(table)))
        model.fit(table, outcomes["number"], sample_weight=table.days, offset=table.dose).save(path)
        sizes.append(len(path.read_text().splitlines()))
    assert abs(sizes[1] - sizes[0]) < 5
    with pytest.raises(ValueError, match="fitted with an offset"):
        load(path).predict(NEW)


def test_levels_names_and_classes_keep_their_types(path):
    table = pd.DataFrame(
        {
            0: pd.cut(X.age, [0, 40, 60, np.inf]),
            1.5: pd.Categorical(X.days, categories=range(12)),
            2: pd.Categorical([date(2020, 1, day) for day in X.days % 3 + 1]),
            3: pd.Categorical(pd.to_datetime(X.days % 2, unit="D")),
        }
    )
    model = GroupClassifier("lasso", alpha=0.005).fit(table, y > 0.5)
    loaded, new = round_trip(model, path), table.head(3).copy()
    new[1.5] = 11  # declared, but never seen
    assert loaded.terms_.levels == model.terms_.levels and loaded.predict(new).dtype == bool
    assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))


def test_a_loaded_model_can_be_verified_and_fitted_again(path):
    for name in ("binomial", "formula", "interactions"):
        loaded, outcome = round_trip(fitted(name), path), OUTCOMES[MODELS[name][1]]
        assert verify(loaded, X, outcome).passed
        assert_array_equal(clone(loaded).fit(X, outcome).coef_, loaded.coef_)


def test_code_of_ones_own_is_left_out_and_missed_by_name(path):
    class Mine(GroupLasso):
        pass

    for model, name in (
        (GroupRegressor(Mine(), alpha=0.1).fit(X, y), "penalty Mine"),
        (fitted("convex"), "penalty"),
    ):
        loaded = round_trip(model, path)
        assert_array_equal(loaded.predict(NEW), model.predict(NEW))
        for use in partial(verify, loaded), loaded.fit:
            with pytest.raises(ValueError, match=f"holds no code, so this one lacks its {name}"):
                use(X, y)


def test_what_predicts_by_code_of_ones_own_is_refused(path):
    class Link(losses.Gaussian):
        pass

    class Regressor(GroupRegressor):
        pass

    with pytest.raises(ValueError, match="the loss Link"):
        GroupRegressor(alpha=0.1, family=Link()).fit(X, y).save(path)
    with pytest.raises(ValueError, match="a class of your own"):
        Regressor(alpha=0.1).fit(X, y).save(path)
    with pytest.raises(NotFittedError):
        GroupRegressor().save(path)


def test_an_uncertified_model_stays_so(path):
    with pytest.warns(ConvergenceWarning):
        GroupClassifier(alpha=0).fit(X, X.age > 50).save(path)
    with pytest.warns(ConvergenceWarning, match="was not certified"):
        assert not load(path).certificate_.converged
