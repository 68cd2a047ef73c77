"""Verifying another package's solver

`verify` judges anyone's coefficients against the objective that an estimator describes. With one column
to a group and no scaling, the group lasso is scikit-learn's `Lasso`. On correlated columns its answer
passes once its `tol` is small enough, and the report says how far off the others are.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import Lasso

from structsparse import GroupRegressor, verify
from structsparse.simulations import autoregressive

rng = np.random.default_rng(0)
X = autoregressive(100, 40, 0.95, rng)
y = X[:, [5, 15, 25]] @ [2, -1.5, 1] + rng.standard_normal(100)

objective = GroupRegressor("lasso", alpha=0.02, standardize=False)
tols, reports = np.logspace(-1, -8, 8), []
for tol in tols:
    theirs = Lasso(alpha=0.02, tol=tol, max_iter=100_000).fit(X, y)
    reports.append(verify(objective, X, y, coef=theirs.coef_, intercept=theirs.intercept_))
print(reports[0], reports[-1], sep="\n")

# %%
figure, axes = plt.subplots(figsize=(7.5, 4), layout="constrained")
axes.loglog(tols, [report.fitted_gap for report in reports], "o-", label="fitted values, over sd(y)")
axes.loglog(tols, [report.kkt for report in reports], "s-", label="stationarity residual")
axes.axhline(reports[0].tolerance, color="0.4", linestyle="--", label="limit for both")
for tol, report in zip(tols, reports):
    verdict, colour = ("passed", "C2") if report.passed else ("failed", "C3")
    axes.text(tol, 1.02, verdict, color=colour, ha="center", transform=axes.get_xaxis_transform())
axes.set(xlabel="tol given to scikit-learn's Lasso", ylabel="distance from the optimum")
axes.invert_xaxis()
axes.legend(frameon=False)
plt.show()
