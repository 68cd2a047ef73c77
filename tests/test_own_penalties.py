"""Penalties that users write, against closed forms and plain CVXPY."""

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms import indicator
from scipy.linalg import hadamard

from structsparse import GroupRegressor, InteractionRegressor, verify
from structsparse.penalties import (
    CAP,
    GroupLasso,
    GroupLog,
    GroupMCP,
    GroupPenalty,
    GroupSCAD,
    Hierarchical,
    HierarchicalSCAD,
    InteractionPenalty,
)

H = hadamard(8)[:, 1:].astype(float)


class Lopsided(InteractionPenalty):
    def expression(self, main, interactions):
        return cp.norm1(main) + 2 * cp.norm(interactions, 2)


class ElasticNet(InteractionPenalty):
    def expression(self, main, interactions):
        return cp.norm1(main) + cp.norm1(interactions) + cp.sum_squares(interactions)


class FreeMainEffects:
    def expression(self, main, interactions):
        return cp.norm1(interactions)


class Bounded(InteractionPenalty):
    def __init__(self, low=0.0, high=0.4):
        self.low, self.high = low, high

    def expression(self, main, interactions):
        return cp.norm1(main) + indicator([main >= self.low, main <= self.high]) + cp.norm1(interactions)


class Positive(InteractionPenalty):
    def expression(self, main, interactions):
        return cp.sum(main) + indicator([main >= 0]) + cp.norm1(interactions)


class DearerWhenLarge(InteractionPenalty):
    """It scales like a norm below 0.3, and again for very large coefficients."""

    def expression(self, main, interactions):
        return cp.norm1(main) + 3 * cp.sum(cp.pos(cp.abs(main) - 0.3)) + cp.norm1(interactions)


class Latent(InteractionPenalty):
    def expression(self, main, interactions):
        common = cp.Variable()
        return cp.norm1(main - common) + cp.abs(common) + cp.norm1(interactions)


class NoProducts(CAP):
    def expression(self, main, interactions):
        return super().expression(main, interactions) + 1000 * cp.norm1(interactions)


class Heavier(CAP):
    def parts(self, theta, layout):
        return [part._replace(weights=1.5 * part.weights) for part in super().parts(theta, layout)]


@pytest.mark.parametrize(
    "penalty",
    [
        Lopsided(),
        ElasticNet(),
        FreeMainEffects(),
        Bounded(),
        Positive(),
        DearerWhenLarge(),
        Latent(),
        NoProducts(),
        Heavier(np.inf),
    ],
    ids=lambda p: type(p).__name__,
)
def test_the_expression_is_what_is_fitted(penalty, products, direct):
    X, y = products
    model = InteractionRegressor(penalty, alpha=0.1).fit(X, y)
    np.testing.assert_allclose(model.predict(X), direct(X, y, penalty.expression, 0.1), atol=2e-5)
    is_sum_of_norms = not isinstance(penalty, Positive | DearerWhenLarge | Latent)
    assert model.certificate_.converged and model.solver_ == ("fast" if is_sum_of_norms else "conic")
    assert verify(model, X, y).passed
    assert not verify(model, X, y, coef=1.02 * model.coef_, interaction_coef=model.interaction_coef_).passed
    path = InteractionRegressor(penalty, alphas=3, alpha_min_ratio=0.5).path(X, y)
    assert path.n_selected[0] < path.n_selected[1]
    if not is_sum_of_norms:
        with pytest.raises(ValueError, match="no fast solver"):
            InteractionRegressor(penalty, solver="fast").fit(X, y)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_bounds_are_in_the_datas_units(scale):
    X, y = H[:, [0, 1, 3, 6]], scale * H[:, :2] @ [0.5, 0.2]
    model = InteractionRegressor(Bounded(high=0.4 * scale), alpha=0.02 * scale, standardize=False).fit(X, y)
    right = scale * np.array([0.4, 0.18, 0, 0])
    np.testing.assert_allclose(model.coef_, right, atol=1e-9 * scale)
    assert model.selected_ == [0, 1] and model.certificate_.converged
    for coef, passes in (right, True), (right * [1.002, 1, 1, 1], False), (right * [0.998, 1, 1, 1], False):
        assert verify(model, X, y, coef=coef, interaction_coef=np.zeros(6)).passed == passes


def test_bounds_that_exclude_zero(products, direct):
    X, y = products
    model = InteractionRegressor(Bounded(0.1, 0.5), alphas=6).fit(X, y)
    np.testing.assert_allclose(
        model.predict(X), direct(X, y, model.penalty.expression, model.alpha_), atol=2e-5
    )


def test_an_override_is_the_penalty_everywhere(products):
    assert InteractionRegressor(NoProducts(), alpha=0.1).fit(*products).interaction_coef_.nnz == 0
    assert NoProducts().value([0, 0], [1]) == pytest.approx(1003)
    with pytest.raises(ValueError, match="takes CAP"):
        HierarchicalSCAD(NoProducts())


class ReallyMCP(GroupSCAD):
    def value(self, norms, alpha):
        return GroupMCP().value(norms, alpha)

    def derivative(self, norms, alpha):
        return GroupMCP().derivative(norms, alpha)


class Steep(GroupPenalty):
    """MCP at twice the level."""

    def value(self, norms, alpha):
        return GroupMCP().value(norms, 2 * alpha)

    def derivative(self, norms, alpha):
        return GroupMCP().derivative(norms, 2 * alpha)


@pytest.mark.parametrize("solver", ["fast", "conic"])
@pytest.mark.parametrize(("penalty", "alpha"), [(ReallyMCP(), 1), (Steep(), 0.5)], ids=["override", "new"])
def test_a_concave_function_needs_only_value_and_derivative(penalty, alpha, solver):
    X = H[:, :4]
    model, y = GroupRegressor(penalty, alpha=alpha, alphas=1, solver=solver), X @ [0.5, 1.5, 2.5, 4]
    np.testing.assert_allclose(model.fit(X, y).coef_, [0, 0.75, 2.25, 4], atol=1e-7)
    assert model.path(X, y).alphas[0] == pytest.approx(4 * alpha)
    assert verify(model, X, y).verdict == "local minimum"


def test_any_shape_serves_a_hierarchy(products):
    model = InteractionRegressor(Hierarchical(CAP(), GroupLog()), alphas=8).fit(*products)
    assert model.solver_ == "fast" and verify(model, *products).passed


class HalfAnOverride(GroupSCAD):
    def derivative(self, norms, alpha):
        return GroupMCP().derivative(norms, alpha)


class Bridge(GroupPenalty):
    def value(self, norms, alpha):
        return alpha * np.sqrt(norms)

    def derivative(self, norms, alpha):
        return alpha / 2 / np.sqrt(norms)


class Unread(GroupLasso):
    def expression(self, coef, groups, weights=None):
        return cp.norm1(coef)


@pytest.mark.parametrize(
    ("penalty", "cause"),
    [
        (HalfAnOverride(), "not that of its value"),
        (Bridge(), "positive, finite"),
        (Unread(), "overrides expression"),
        (GroupPenalty(), "must define"),
    ],
    ids=lambda each: type(each).__name__,
)
def test_what_would_be_misread_is_refused(penalty, cause, products):
    with pytest.raises((ValueError, NotImplementedError), match=cause):
        GroupRegressor(penalty, alpha=0.1).fit(*products)
