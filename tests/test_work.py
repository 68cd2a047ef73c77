"""How much work the fast solver does on seeded paths, so that a slowdown fails without a clock."""

from collections import Counter

import numpy as np
import pytest

from benchmarks import workloads
from structsparse import GroupClassifier, GroupRegressor, InteractionRegressor
from structsparse.penalties import SparseGroupLasso
from structsparse.solvers.fast.method import Method

X, y, groups = workloads.blocks(0, 150, 100, 4, 0.5, active=5)
PRODUCTS = workloads.interactions(0, 200, 30)
OPTIONS = {"alphas": 40, "alpha_min_ratio": 0.1}
# The model, its data, and a fifth more than the passes and rounds that it takes.
CASES = {
    "lasso": (GroupRegressor("lasso", groups=groups, **OPTIONS), (X, y), 301, 2),
    "scad": (GroupRegressor("scad", groups=groups, **OPTIONS), (X, y), 321, 2),
    "logistic": (GroupClassifier("lasso", groups=groups, **OPTIONS), (X, y > np.median(y)), 568, 3),
    "sparse group": (GroupRegressor(SparseGroupLasso(0.5), groups=groups, **OPTIONS), (X, y), 452, 2),
    "cap": (InteractionRegressor("cap", **OPTIONS), PRODUCTS, 506, 16),
    "hiernet": (InteractionRegressor("hiernet", **OPTIONS), PRODUCTS, 538, 14),
}


@pytest.mark.parametrize(("model", "data", "passes", "rounds"), CASES.values(), ids=CASES)
def test_passes_and_rounds(model, data, passes, rounds, monkeypatch):
    work = Counter()

    def descend(*arguments):
        coefs, passes = plain(*arguments)
        work.update(passes=passes.sum(), rounds=1)
        return coefs, passes

    plain = Method.descend
    monkeypatch.setattr(Method, "descend", descend)
    assert all(certificate.converged for certificate in model.path(*data).certificates)
    assert 0 < work["passes"] <= passes and 0 < work["rounds"] <= rounds, dict(work)
