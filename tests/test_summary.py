import numpy as np
import pandas as pd
import pytest

from structsparse import GroupRegressor


@pytest.fixture
def data():
    X = pd.DataFrame({"ward": np.repeat(list("abc"), 4), "dose": [0, 1] * 6})
    return X, X.ward.map({"a": 0, "b": 3, "c": -6}) + 0.25 * X.dose


def test_each_coefficient_prints_on_its_own_line(data):
    summary = GroupRegressor(alpha=1e-3).fit(*data).summary()
    assert [line.split() for line in str(summary).splitlines()] == [
        ["term", "df", "effect", "coef"],
        ["ward", "2", f"{np.std([0, 3, -6]):.4g}"],
        ["ward[b]", "3"],
        ["ward[c]", "-6"],
        ["dose", "1", "0.125", "0.25"],
    ]
    assert summary.coef[0] == pytest.approx({"ward[b]": 3, "ward[c]": -6})


def test_a_changed_or_empty_summary_still_prints(data):
    summary = GroupRegressor(alpha=1e-3).fit(*data).summary()
    summary["effect"] = ["large", "small"]
    assert "large" in str(summary)
    del summary["coef"]
    assert str(summary) == str(pd.DataFrame(summary))
    assert str(GroupRegressor(alpha=100).fit(*data).summary()) == "No term is selected."
