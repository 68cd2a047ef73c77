"""The shortcuts for many products or many rows, against the conic solver and explicit gradients."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from structsparse import InteractionRegressor, tuning, verify
from structsparse.designs import ProductDesign
from structsparse.models.preparation import standardised
from structsparse.models.sample import read_sample
from structsparse.penalties import CAP, HierNet, Stabilised
from structsparse.penalties.table import NormTable
from structsparse.solvers.conic import checker, refine
from structsparse.solvers.fast import FastSolver, store
from structsparse.solvers.fast.prox import Prox
from structsparse.solvers.fast.proximal_gradient import ProximalGradient
from structsparse.solvers.records import Point


def sample(n, p):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n, p))
    return X, X[:, 0] - X[:, 1] + X[:, 0] * X[:, 2] + rng.standard_normal(n)


def assert_path_is_conic(X, y, **options):
    path = InteractionRegressor(**options, alphas=12, alpha_min_ratio=0.1).path(X, y)
    assert all(certificate.converged for certificate in path.certificates)
    exact = InteractionRegressor(**options, alpha=path.alphas[-1], solver="conic").fit(X, y)
    assert exact.interaction_coef_.nnz
    np.testing.assert_allclose(path.coefs[-1], exact.coef_, atol=1e-5)
    np.testing.assert_allclose(path.intercepts[-1], exact.intercept_, atol=1e-5)
    np.testing.assert_allclose(
        path.interaction_coefs[-1].toarray(), exact.interaction_coef_.toarray(), atol=1e-5
    )
    return path


@pytest.mark.parametrize(
    "options",
    [{}, {"fit_intercept": False, "group_weights": {0: 0, 1: 2}, "groups": np.arange(60) * 9 // 10}],
)
def test_a_crowd_of_small_products(monkeypatch, options):
    monkeypatch.setattr(tuning, "STIFF_COLUMNS", 0)
    assert assert_path_is_conic(*sample(30, 60), **options).interaction_coefs[-1].nnz > 100


@pytest.mark.parametrize("q", [1.5, 2, np.inf])
def test_products_that_groups_hold_at_zero_are_dropped_safely(monkeypatch, q):
    counts, may_enter = [], Prox.may_enter

    def watched(*arguments):
        mask, rows = may_enter(*arguments)
        counts.append(np.count_nonzero(~mask))
        return mask, rows

    monkeypatch.setattr(tuning, "HELD_CANDIDATES", 0)
    monkeypatch.setattr(Prox, "may_enter", watched)
    assert_path_is_conic(*sample(40, 30), penalty=CAP(q))
    assert max(counts) > 20


def test_groups_hold_together_what_none_could_alone():
    # Four groups in a ring share four terms. Halves have the length 0.71, and no sharing does better.
    member = np.array([0, 1, 1, 2, 2, 3, 3, 0])
    table = NormTable(np.arange(0, 9, 2), member, np.ones(8), member < 0, 2.0, np.ones(4), np.zeros(4))
    assert set(checker._held_together(table, np.full(4, 0.72), np.ones(4))) == {0, 1, 2, 3}
    assert set(checker._held_together(table, np.array([0.4, 0.95, 0.75, 0.95]), np.ones(4))) == {0, 1, 2, 3}
    assert len(checker._held_together(table, np.full(4, 0.70), np.ones(4))) == 0


def test_the_checker_does_not_trust_proposed_shares(monkeypatch):
    monkeypatch.setattr(checker, "find_strengths", lambda *arguments: arguments[-1].fill(1))
    member = np.array([0, 0])
    table = NormTable(np.arange(3), member, np.ones(2), member < 0, 2.0, np.ones(2), np.zeros(1))
    assert len(checker._held_together(table, np.full(2, 0.4), np.ones(1))) == 0


@pytest.mark.parametrize("penalty", [CAP(), HierNet(), Stabilised(CAP(), prior=0.02)], ids=repr)
def test_wide_products_of_rare_levels_take_few_passes(monkeypatch, penalty):
    rng = np.random.default_rng(0)
    codes = np.minimum(rng.geometric(0.3, (6, 300)), 12)
    X = pd.DataFrame({f"x{j}": pd.Categorical(code) for j, code in enumerate(codes)})
    y = rng.standard_normal((13, 13))[codes[0], codes[1]] + 0.2 * codes[2] + rng.standard_normal(300)
    passes, descend = [], ProximalGradient.descend
    monkeypatch.setattr(
        ProximalGradient, "descend", lambda *given: passes.append(descend(*given)) or passes[-1]
    )
    model = InteractionRegressor(penalty, alphas=15, alpha_min_ratio=0.2)
    path = model.path(X, y)
    assert sum(counts.sum() for _, counts in passes) < 15 * 60
    assert path.interaction_coefs[-1].nnz > 500
    last = {"coef": path.coefs[-1], "interaction_coef": path.interaction_coefs[-1]}
    assert verify(model.set_params(alpha=path.alphas[-1]), X, y, **last).passed


@pytest.mark.parametrize("options", [{}, {"squares": True, "group_weights": {0: 0, 1: 2}}])
def test_hiernet_screens_by_what_main_effects_leave(options):
    assert_path_is_conic(*sample(40, 25), penalty=HierNet(), **options)


@pytest.mark.parametrize("penalty", [CAP(), HierNet(strong=False)], ids=repr)
@pytest.mark.parametrize("p", [5, 16])  # the first is compressed
def test_many_rows(penalty, p):
    X, y = sample(1100, p)
    assert_path_is_conic(X + 0.5, y, penalty=penalty, standardize=False)


@pytest.mark.parametrize(("size", "outputs", "fits"), [(1, 1, 1), (1, 1, 5), (2, 1, 5), (1, 2, 5)])
def test_a_shared_or_remembered_screen_misses_no_product(monkeypatch, size, outputs, fits):
    monkeypatch.setattr(tuning, "TILE_COLUMNS", (50, 90))
    monkeypatch.setattr(tuning, "DEAR_SCREEN", 0)
    rng, p = np.random.default_rng(0), 240 // size
    rows, start = 3 * rng.standard_normal((240, 50)), np.r_[0, np.arange(p + 1) * size]
    none = np.zeros(p, dtype=bool)
    design = ProductDesign(rows, start, (rows**2).mean(axis=1), none, np.ones(p), None, none)
    screen, (first, second) = design.screen(), np.triu_indices(p, 1)
    curve, surcharge, recalled = rng.standard_normal((5, outputs, 50)), rng.uniform(0, 10, p), 0
    for times in np.linspace(0, 0.1, 25 * fits).reshape(25, fits):
        residuals = np.tensordot(times[:, None] ** np.arange(5), curve, 1)
        scores = ((rows * residuals[:, :, None]) @ rows.T).reshape(fits, outputs, p, size, p, size)
        norms = np.sqrt((scores**2).sum(axis=(1, 3, 5)))[:, first, second]
        thresholds, memory = np.quantile(norms, 0.995, axis=1)[:, None] / 2 + surcharge, screen._memory
        keys, found = screen.candidates(residuals, screen.main_scores(residuals), thresholds, certain=True)
        recalled += screen._memory is memory
        wanted = (norms > thresholds[:, first] + thresholds[:, second]).any(axis=0)
        order = keys[p:].argsort()
        np.testing.assert_array_equal(keys[p:][order], ((first + 1) * p + second)[wanted])
        np.testing.assert_allclose(found[:, p:][:, order], norms[:, wanted], rtol=1e-10)
        assert wanted.any()
    assert 5 < recalled < 24


@pytest.mark.parametrize("penalty", [CAP(), HierNet(strong=False), Stabilised(CAP(), prior=0.05)], ids=repr)
@pytest.mark.parametrize("options", [{}, {"standardize": False, "fit_intercept": False}])
def test_products_of_factors_are_applied_by_cell(penalty, options):
    rng = np.random.default_rng(0)
    a, x = rng.integers(14, size=150), rng.standard_normal(150)
    b = a // 3 + rng.integers(2, size=150)  # so that most cells are empty
    y = rng.standard_normal((14, 6))[a, b] + rng.standard_normal(14)[a] * x + 0.3 * rng.standard_normal(150)
    X = pd.DataFrame({"a": pd.Categorical(a), "b": pd.Categorical(b), "x": x})
    model = InteractionRegressor(penalty, alphas=8, alpha_min_ratio=0.02, cv=2, **options).fit(X, y)
    assert {("a", "b"), ("a", "x")} <= set(model.selected_)
    assert verify(model, X, y).passed


def test_a_far_too_small_alpha_is_refused_before_the_working_set_grows(monkeypatch):
    monkeypatch.setattr(store, "MAX_ENTRIES", 40 * 400)
    widths, descend = [], ProximalGradient.descend
    monkeypatch.setattr(
        ProximalGradient,
        "descend",
        lambda solver, *arguments: widths.append(solver.width) or descend(solver, *arguments),
    )
    with pytest.raises(ValueError, match="the limit is 16,000 entries"):
        InteractionRegressor(alpha=1e-6).fit(*sample(40, 300))
    assert max(widths) < 200


def test_the_conic_solver_is_exact_on_a_thinned_newton_system(monkeypatch, products):
    monkeypatch.setattr(refine, "_MANY_ENTRIES", 0)
    monkeypatch.setattr(refine, "_DENSE_ROW", 10)
    model = InteractionRegressor(alpha=0.1, solver="conic").fit(*products)
    assert model.certificate_.kkt < 1e-11


def test_a_constant_product_counts_towards_the_intercept():
    X, y = sample(50, 3)
    X[:, 0] = X[:, 1] = np.resize([-1.0, 1.0], 50)
    model = InteractionRegressor(alpha=0.1, standardize=False).fit(X, y)
    assert (0, 1) not in model.selected_
    problem = standardised(model.spec(), read_sample(model.spec(), X, y, None, None)).problem
    point = Point(np.array([4]), np.array([1]), np.array([2.0]), 0.5)  # 2 * x0 * x1 + 0.5
    assessed = FastSolver(problem, 1e-7, 100).assess(point, 0.1)
    assert assessed.loss == pytest.approx(np.mean((y - y.mean() - 2.5) ** 2) / 2)


def test_products_of_large_factors_need_little_memory():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {name: pd.Categorical(rng.integers(size, size=500)) for name, size in (("a", 30), ("b", 50))}
    )
    y = rng.standard_normal((30, 50))[X.a.cat.codes, X.b.cat.codes]
    model = InteractionRegressor(alphas=20, alpha_min_ratio=0.3)
    model.path(X[:50], y[:50])  # compiles
    tracemalloc.start()
    try:
        path, peak = model.path(X, y), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert path.interaction_coefs[-1].nnz == 29 * 49
    assert peak < 40e6
