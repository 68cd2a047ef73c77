import json
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from scipy.integrate import quad

from structsparse import penalties
from structsparse.penalties import (
    CAP,
    Contiguous,
    GroupLasso,
    GroupMCP,
    GroupSCAD,
    HierarchicalSCAD,
    HierNet,
    Nested,
    Pairwise,
)

EXPONENTS = (1.2, 2, np.pi, np.inf)
CONVEX = [HierNet(), HierNet(strong=False)] + [
    penalty for q in EXPONENTS for penalty in (CAP(q), CAP(q, 0.5), Pairwise(q), Contiguous(3, q), Nested(q))
]


def test_published_values():
    expected = json.loads((Path(__file__).parent / "expected" / "penalty-values.json").read_text())
    main, products = np.array(expected["main"]), np.array(expected["interactions"])
    for case in expected["cases"]:
        penalty = getattr(penalties, case["penalty"])(**case["options"])
        assert penalty.value(main, products) == pytest.approx(case["value"], rel=1e-12)
        stated = penalty.expression(cp.Constant(main), cp.Constant(products))
        assert stated.value == pytest.approx(case["value"], rel=1e-12)


@pytest.mark.parametrize("penalty", CONVEX, ids=repr)
def test_expression_and_table_state_one_norm(penalty):
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 15)) * (rng.random((2, 15)) < 0.7)
    main, products = cp.Variable(5), cp.Variable(10)
    problem = cp.Problem(cp.Minimize(penalty.expression(main, products)), [main == a[:5], products == a[5:]])

    def value(theta):
        return penalty.value(theta[:5], theta[5:])

    assert problem.solve(solver=cp.CLARABEL) == pytest.approx(value(a), rel=1e-6)
    assert value(-3 * a) == pytest.approx(3 * value(a))
    assert value(a + b) <= value(a) + value(b)


def test_a_window_of_one_is_cap():
    theta = np.random.default_rng(1).standard_normal(10)
    assert Contiguous(1, 3).value(theta[:4], theta[4:]) == pytest.approx(CAP(3).value(theta[:4], theta[4:]))


def test_weak_hierarchy_charges_the_larger_parent():
    # theta_12 = 1 is free within max(|theta_1|, .) as A_12 = 2, and pays only its own l1 term.
    assert HierNet(strong=False).value([2, 0], [1]) == pytest.approx(3)
    assert HierNet().value([2, 0], [1]) == pytest.approx(4)


@pytest.mark.parametrize("penalty", [GroupLasso(), GroupSCAD(3.7), GroupMCP(2)], ids=repr)
def test_value_integrates_the_derivative(penalty):
    for t in (0.3, 1.0, 2.0, 4.0):
        area = quad(lambda s: penalty.derivative(s, 0.8), 0, t, points=[0.8, 1.6, 2.96])[0]
        assert penalty.value(t, 0.8) == pytest.approx(area)


def test_group_lasso_expression_takes_labels_and_weights():
    stated = GroupLasso().expression(cp.Constant([3.0, 1.0, 4.0]), ["z", "a", "z"], {"a": 10})
    assert stated.value == pytest.approx(5 * np.sqrt(2) + 10)


def test_hierarchical_scad_starts_as_its_base_and_ends_flat():
    main, products, penalty = np.array([1.0, -2, 3]), np.array([0.5, 1, 2]), HierarchicalSCAD(Pairwise())
    assert penalty.value(main, products, 10) == pytest.approx(10 * Pairwise().value(main, products))
    assert penalty.value(main, products, 0.1) == pytest.approx((6 / 2 + 3) * 2 * 0.1**2)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: CAP(q=1), "q must"),
        (lambda: Contiguous(0), "window"),
        (lambda: GroupSCAD(2), "above 2"),
        (lambda: HierarchicalSCAD(HierNet(strong=False)), "strong=False"),
        (lambda: HierarchicalSCAD(GroupLasso()), "takes CAP"),
        (lambda: CAP().value([1, 2, 3], [1]), "interactions"),
    ],
)
def test_bad_options_are_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()
