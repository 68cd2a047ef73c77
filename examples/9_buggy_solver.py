"""Diagnosing a buggy solver

This proximal gradient solver for the group lasso has two slips that are easy to make. Its threshold leaves
out the step size, and it leaves out each group's weight. It converges all the same, to a plausible answer.

`verify` fails that answer, and `optimal_for` names the problem that it does solve: weights of 1, and alpha
divided by the step size. With the step restored, only the weights remain. With both, the answer passes,
and `check_solver` then tries the solver on awkward problems.
"""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np

from structsparse import GroupRegressor, verify
from structsparse.harness import check_solver


def solve(X, y, alpha, groups, use_step=True, use_weights=True):
    centred, coef = X - X.mean(axis=0), np.zeros(X.shape[1])
    step = len(y) / np.linalg.norm(centred, 2) ** 2
    threshold = alpha * (step if use_step else 1) * (np.sqrt(np.bincount(groups)) if use_weights else 1)
    for _ in range(3000):
        coef += step * centred.T @ (y - centred @ coef) / len(y)
        norms = np.sqrt(np.bincount(groups, coef**2))
        coef *= (1 - threshold / np.maximum(norms, threshold))[groups]
    return coef, np.mean(y - X @ coef)


versions = {
    "both slips": partial(solve, use_step=False, use_weights=False),
    "step restored": partial(solve, use_weights=False),
    "weights restored too": solve,
}

# %%
rng = np.random.default_rng(0)
groups = np.repeat(np.arange(6), [1, 2, 6, 1, 3, 5])
X = rng.standard_normal((60, 18))
y = X @ np.where(groups < 3, 0.8, 0) + rng.standard_normal(60)

objective = GroupRegressor("lasso", alpha=0.2, groups=groups, standardize=False)
reports = {}
for name, version in versions.items():
    coef, intercept = version(X, y, 0.2, groups)
    reports[name] = verify(objective, X, y, coef=coef, intercept=intercept)
    print(f"{name}: {reports[name].verdict}; optimal for {reports[name].optimal_for}")

check = check_solver(solve, GroupRegressor("lasso", standardize=False), problems=12)
print(check)

# %%
figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for axes, (name, report) in zip(panels, reports.items()):
    terms = report.terms.sort_values("term")
    axes.bar(terms["term"], terms["reference_size"], color="0.85", label="conic solver")
    axes.plot(
        terms["term"], terms["size"], "o", color="C2" if report else "C3", label="this solver", clip_on=False
    )
    axes.set(title=f"{name}: {'passed' if report else 'failed'}", xlabel="group", xticks=range(6))
panels[0].set_ylabel("norm of the group, over sd(y)")
panels[0].legend(frameon=False)
plt.show()
