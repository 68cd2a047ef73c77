from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hadamard
from scipy.stats import norm

from structsparse import GroupRegressor, InteractionRegressor
from structsparse.errors import TooLargeError
from structsparse.penalties import CAP, Contiguous, HierarchicalSCAD, HierNet, Nested, Pairwise
from structsparse.simulations import experiment_1, hierarchical_truth
from structsparse.theory import (
    a3_counterexamples,
    check_error_bound,
    compatibility_constant,
    cone_width,
    error_bound,
    gaussian_covariance,
    hierarchy_counterexample,
    noise_bound,
    oracle_conditions,
    oracle_estimator,
    orphans,
    restricted_eigenvalue,
    restricted_eigenvalue_floor,
    with_products,
)

PENALTIES = [
    *(CAP(q) for q in (1.05, 2, np.inf)),
    *(CAP(interaction_weight=weight) for weight in (0, 0.3, 2)),
    *(Contiguous(window) for window in (1, 2, 3)),
    HierNet(),
    HierNet(strong=False),
    Pairwise(),
    Nested(),
]


class Lasso:
    def expression(self, main, interactions):
        return cp.norm1(main) + cp.norm1(interactions)


class ShiftedElasticNet:
    def expression(self, main, interactions):
        return 1 + Lasso().expression(main, interactions) + cp.sum_squares(main)


def design_with_gram(gram):
    return np.sqrt(len(gram)) * np.linalg.cholesky(gram).T


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_declared_properties_survive_the_searches(penalty):
    assert a3_counterexamples(penalty) == []
    assert hierarchy_counterexample(penalty, trials=50) is None


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_declared_constants_cannot_be_improved(penalty):
    p = 3 * getattr(penalty, "window", 1) + 1  # wide enough for both parents to lie in all their windows
    lower, upper = penalty.l1_bounds(p)
    found = a3_counterexamples(penalty, (lower + 0.01, upper - 0.01), p=p)
    assert [point.clause for point in found] == ["L1", "L2"]
    assert found[1].found == pytest.approx(upper)


@pytest.mark.parametrize("p", [3, 5, 8])
def test_example_1_has_a_larger_l2_than_printed(p):
    (point,) = a3_counterexamples(Pairwise(), (1, 1 + 1 / (p - 1)), p=p)
    assert (point.clause, point.found) == ("L2", pytest.approx(1 + 2 / (p - 1)))
    assert str(point).startswith("L2: claimed")


@pytest.mark.parametrize("seed", range(3))
def test_example_2_has_no_positive_l1(seed):
    (point,) = a3_counterexamples(Contiguous(2), (1, 6), seed=seed)
    before, after = (Contiguous(2).value(at[:5], at[5:]) for at in (point.theta, point.theta + point.step))
    assert point.clause == "L1"
    assert not (point.theta * point.step).any()
    assert after - before < 0.01 * np.abs(point.step).sum()


@pytest.mark.parametrize(
    ("penalty", "claim"),
    [
        (Pairwise(), "strong"),
        (Pairwise(), "weak"),
        (Pairwise(q=1.2), "strong"),
        (Nested(), "strong"),
        (HierNet(strong=False), "strong"),
    ],
    ids=repr,
)
def test_the_fast_solver_confirms_a_broken_hierarchy(penalty, claim):
    found = hierarchy_counterexample(penalty, claim)
    # The response is jittered: a parent that is zero only by coincidence would come back.
    y = found.y + 1e-4 * np.random.default_rng(0).standard_normal(len(found.y))
    selected = InteractionRegressor(penalty, alpha=1).fit(found.X, y).selected_
    assert found.pair in selected
    assert sum(parent in selected for parent in found.pair) < {"strong": 2, "weak": 1}[claim]


def test_a_class_with_only_an_expression_is_searched():
    assert a3_counterexamples(Lasso(), (1, 1)) == []
    assert [point.found for point in a3_counterexamples(Lasso(), (1.1, 0.9))] == pytest.approx([1, 1])
    clauses = [point.clause for point in a3_counterexamples(ShiftedElasticNet(), (1, 50))]
    assert clauses == ["zero", "triangle", "L2"]
    found = hierarchy_counterexample(Lasso(), "weak")
    target = found.y @ with_products(found.X) / len(found.y)
    assert_allclose(found.coef, np.sign(target) * np.maximum(np.abs(target) - 1, 0), atol=1e-6)
    assert not found.coef[list(found.pair)].any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: a3_counterexamples(Lasso()), "declares no l1_bounds"),
        (lambda: hierarchy_counterexample(Lasso()), "declares no hierarchy"),
        (lambda: hierarchy_counterexample(CAP(), "strnog"), "Did you mean 'strong'"),
        (lambda: a3_counterexamples(HierarchicalSCAD(CAP())), "has no expression"),
        (lambda: cone_width(Contiguous(2).l1_bounds(5)), "no bound"),
        (lambda: compatibility_constant(np.eye(3), [], 1), "empty"),
        (lambda: compatibility_constant(np.eye(3), [False] * 3, 1), "empty"),
        (lambda: restricted_eigenvalue(np.eye(3), 4, 1), "from 1 to 3"),
        (lambda: restricted_eigenvalue_floor(np.eye(3), 1, -1), "k0 must"),
        (lambda: noise_bound(np.eye(3), 1, eta=0), "eta"),
        (lambda: oracle_estimator(np.eye(3), [1, 2, 3], "aab", "c"), "not among the groups"),
        (lambda: orphans([1, 0, 1, 0]), "not 4 entries"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_orphans():
    coef = [1, 1, 0, 0, *[1, 0, 0, 1, 0, 1]]
    assert [orphans(coef, kind) for kind in ("strong", "weak", "none")] == [[(1, 2), (2, 3)], [(2, 3)], []]


def test_gaussian_covariance_matches_quadrature():
    root = np.array([[1, 0, 0], [0.5, 2, 0], [-0.7, 0.3, 0.6]])
    nodes, weights = np.polynomial.hermite_e.hermegauss(3)  # exact to degree 5
    index = np.indices((3, 3, 3)).reshape(3, -1).T
    exact = np.cov(with_products(nodes[index] @ root.T).T, aweights=weights[index].prod(axis=1), ddof=0)
    assert_allclose(gaussian_covariance(root @ root.T), exact, atol=1e-12)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize("k0", [0, 0.5, 7])
def test_two_columns_have_a_closed_form(k0, unit):
    Z, used = unit * design_with_gram([[1, 0.8], [0.8, 1]]), min(k0, 0.8)
    exact = unit * np.sqrt(1 - 2 * 0.8 * used + used**2)
    assert compatibility_constant(Z, [0], k0) == pytest.approx(exact, rel=1e-7)
    assert restricted_eigenvalue(Z, 1, k0)[:2] == pytest.approx((exact, exact), rel=1e-7)


@pytest.mark.parametrize("rho", [-0.6, 0.6])
def test_compatibility_tries_every_sign_pattern(rho):
    Z = design_with_gram([[1, 0, rho], [0, 1, 0], [rho, 0, 1]])
    assert compatibility_constant(Z, [True, False, True], 3) == pytest.approx(np.sqrt(0.4))


def test_orthonormal_columns_give_one_and_a_copied_column_zero():
    Z = hadamard(8)
    assert restricted_eigenvalue(Z, 3, 7)[:3] == (pytest.approx(1), pytest.approx(1), "inverse Gram matrix")
    assert compatibility_constant(Z, [0, 2, 5], 7) == pytest.approx(1)
    assert restricted_eigenvalue(np.c_[Z, Z[:, 0]], 2, 1)[:2] == pytest.approx((0, 0), abs=1e-5)


@pytest.mark.parametrize(("n", "k0"), [(5, 0.1), (8, 0.2), (8, 7), (50, 1)])
def test_eigenvalue_bounds_enclose_a_brute_force_minimum(n, k0):
    Z = np.random.default_rng(n).standard_normal((n, 6))
    rest, fixed, columns, budget = cp.Variable(4), cp.Parameter(n), cp.Parameter((n, 4)), cp.Parameter()
    problem = cp.Problem(cp.Minimize(cp.norm(fixed + columns @ rest)), [cp.norm1(rest) <= budget])
    least = np.inf
    for pair in combinations(range(6), 2):
        for angle in np.linspace(0, np.pi, 24, endpoint=False):
            unit = np.array([np.cos(angle), np.sin(angle)])
            fixed.value, columns.value = Z[:, pair] @ unit, np.delete(Z, pair, axis=1)
            budget.value = k0 * np.abs(unit).sum()
            least = min(least, problem.solve(solver=cp.CLARABEL) / np.sqrt(n))
    bounds = restricted_eigenvalue(Z, 2, k0)
    assert 0 < bounds.lower < bounds.upper <= least
    assert restricted_eigenvalue_floor(Z, 2, k0) <= least
    small, large = np.split(np.sort(np.abs(bounds.witness)), [4])
    assert small.sum() <= k0 * large.sum() + 1e-12
    assert np.linalg.norm(Z @ bounds.witness) / np.sqrt(n * large @ large) == pytest.approx(bounds.upper)


@pytest.mark.parametrize(("s", "k0"), [(1, 0), (1, 1), (2, 0.1)])
def test_the_floor_is_positive_on_a_wide_design_and_below_the_convex_bound(s, k0):
    Z = 3 * np.random.default_rng(0).standard_normal((30, 45))
    bounds = restricted_eigenvalue(Z, s, k0)
    assert bounds.lower_method == "single columns"
    assert bounds.lower / 3 < restricted_eigenvalue_floor(Z, s, k0) <= bounds.lower * (1 + 1e-6)
    for extra in (Z[:, 0], np.zeros(30)):
        assert restricted_eigenvalue_floor(np.c_[Z, extra], 2, 1) == pytest.approx(0, abs=1e-9)


def test_many_columns_get_a_bound_by_projections():
    bounds = restricted_eigenvalue(np.random.default_rng(0).standard_normal((100, 160)), 1, 2, starts=1)
    assert bounds.lower_method == "projections"
    assert 0 < bounds.lower < bounds.upper


@pytest.mark.parametrize("eta", [0.1, 1])
def test_the_noise_bound_against_the_exact_chance_on_orthogonal_columns(eta):
    bound, probability = noise_bound(5 * hadamard(64), sigma=2, eta=eta)
    exact = (1 - 2 * norm.sf(bound, scale=5 * 2 / 8)) ** 64
    assert (1 - probability) / 8 < 1 - exact < 1 - probability


def test_the_penalty_of_the_error_is_that_of_the_fit_less_the_truth():
    rng = np.random.default_rng(0)
    X, coef, noise = rng.standard_normal((50, 4)), hierarchical_truth(4, 2, 1), rng.standard_normal(50)
    check = check_error_bound(HierNet(), X, coef, noise, alpha=100)  # the fit is zero
    assert check.penalty_of_error == pytest.approx(HierNet().value(coef[:4], coef[4:]))
    assert check.penalty_bound == pytest.approx(3 * check.bound)


def test_large_problems_are_refused():
    with pytest.raises(TooLargeError, match="limit is 12 columns"):
        compatibility_constant(np.eye(40), range(13), 7)
    with pytest.raises(TooLargeError, match="limit is 1,000"):
        restricted_eigenvalue(np.ones((2, 1001)), 1, 7)


def test_the_bound_is_the_papers():
    assert cone_width((1, 3)) == 7
    assert error_bound(0.1, 5, 0.5) == pytest.approx(0.1 * 16 * 5 / 0.5**2)
    assert error_bound(0.1, 5, 0.5, (0.75, 2)) == pytest.approx(0.1 * 2.75**2 * 5 / (0.5 * 0.5**2))
    assert error_bound(0.1, 5, 0) == np.inf


@pytest.mark.parametrize(
    "penalty", [penalty for penalty in PENALTIES if penalty.l1_bounds(5)[0] > 0.5], ids=repr
)
def test_the_error_is_within_a_bound_that_says_something(penalty):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        n, p = rng.integers(150, 400), rng.integers(4, 8)
        X, coef = rng.standard_normal((n, p)), hierarchical_truth(p, 3, 1 + seed % 2, seed=rng)
        check = check_error_bound(penalty, X, coef, 0.003 * rng.standard_t(5, n))
        assert check.applies
        assert check.bound / 50 < check.error <= check.bound < np.abs(coef).sum() / 5
        assert check.error / 1.001 <= check.penalty_of_error <= check.penalty_bound


def test_the_bound_fails_when_alpha_is_too_small():
    rng = np.random.default_rng(0)
    X, coef, noise = rng.standard_normal((200, 6)), hierarchical_truth(6, 2, 1), rng.standard_normal(200)
    check = check_error_bound(CAP(), X, coef, noise, alpha=1e-3)
    assert not check.applies
    assert check.error > check.bound


def test_oracle_on_orthonormal_columns():
    X, labels = hadamard(8)[:, 1:7], "abcabc"
    y = 5 + X @ [3, 0.6, 6, 4, 0.8, 8]
    assert_allclose(oracle_estimator(X + 1, y, labels, "ac"), [3, 0, 6, 4, 0, 8], atol=1e-12)
    assert oracle_conditions(X + 1, y, labels, "ac", 1.5) == (pytest.approx(5), pytest.approx(1), True, True)
    assert oracle_conditions(X, y, labels, "ac", 0.9)[2:] == (True, False)
    assert oracle_conditions(X, y, labels, "ac", 1.5, a=3.7)[2:] == (False, True)
    assert not oracle_conditions(X, y, labels, "ac", 1.7)


def test_the_fit_is_the_oracle_just_when_the_conditions_hold():
    data = experiment_1(n=2000, seed=1)
    known = data.X, data.y, data.groups, data.active
    edge = oracle_conditions(*known, alpha=0).largest_gradient
    for alpha, expected in ((1.01 * edge, True), (0.99 * edge, False)):
        model = GroupRegressor(alpha=alpha, groups=data.groups, standardize=False, group_weights=1)
        assert bool(oracle_conditions(*known, alpha)) == expected
        assert np.allclose(model.fit(data.X, data.y).coef_, oracle_estimator(*known), atol=1e-6) == expected
