"""What a notebook shows."""

from dataclasses import replace
from xml.etree.ElementTree import fromstring

import numpy as np
import pandas as pd
import pytest

from structsparse import GroupRegressor, InteractionRegressor, verify
from structsparse.solvers.records import Certificate

NAME = "<b>cost</b> & $x$"


@pytest.fixture
def table(products):
    X, y = products
    return pd.DataFrame(X, columns=[NAME, *"bcdef"]), y


def shown(record):
    """The text of its HTML, which must be well formed."""
    return " ".join(fromstring(record._repr_html_()).itertext())


@pytest.mark.parametrize("model", [GroupRegressor(), InteractionRegressor(alpha="bic")], ids=repr)
def test_a_path_is_brief_and_names_its_best_alpha(table, model):
    path = model.fit(*table).path_
    assert f"at alpha {model.alpha_:.4g}." in repr(path)
    assert len(repr(path)) < 250 and len(path._repr_html_()) < 5000
    assert repr(path) in shown(path)
    assert list(path.table["terms"]) == list(path.n_selected)


def test_a_path_counts_its_uncertified_fits(table):
    path = GroupRegressor(alphas=30).path(*table)
    assert "30 of 30 fits are certified" in repr(path) and "error" not in path.table
    certificates = path.certificates.copy()
    certificates[15] = certificates[15]._replace(converged=False)
    assert "29 of 30 fits are certified" in shown(replace(path, certificates=certificates))


def test_reports_show_a_name_as_text(table):
    model = GroupRegressor("lasso", alpha=0.01)
    one = verify(model, *table, coef=np.zeros(6))
    many = verify(model, *table, alphas=[100, 0.01], coef=np.zeros((2, 6)))
    assert "FAILED at 1 of 2" in shown(many)
    for report in (one, many):
        assert "FAILED: not optimal" in shown(report)
        assert NAME in shown(report) and NAME in repr(report)
    assert shown(verify(model.fit(*table), *table)).startswith("PASSED: optimal")


def test_a_certificate_says_whether_it_certifies():
    assert shown(Certificate(True, 1e-9, np.nan)).split() == [
        "Certified:",
        "stationarity",
        "residual",
        "1.0e-09",
    ]
    failed = shown(Certificate(False, 0.1, 0.02))
    assert failed.startswith("NOT certified") and failed.endswith("duality gap 2.0e-02")
