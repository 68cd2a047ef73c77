"""From a prototype to speed

This penalty sums the norms of all windows of four neighbouring coefficients, so that the selected ones come
in runs. The prototype is a loop over alphas in plain CVXPY. `ConvexRegressor` takes the same function, sees
that it is a sum of norms, and runs it on the fast solver. The answers are the same, and `verify` checks
that against the expression as written. The times are those of the machine that runs this.
"""

import gc
from time import process_time

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

from structsparse import ConvexRegressor, verify


def windows(b):
    return sum(cp.norm(b[max(start, 0) : start + 4]) for start in range(-3, b.size))


def prototype(X, y, alphas):
    b, intercept, alpha = cp.Variable(X.shape[1]), cp.Variable(), cp.Parameter(nonneg=True)
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(y - intercept - X @ b) / (2 * len(y)) + alpha * windows(b))
    )
    coefs = []
    for alpha.value in alphas:
        problem.solve(solver=cp.CLARABEL)
        coefs.append(b.value)
    return np.array(coefs)


def at_speed(X, y, alphas):
    return ConvexRegressor(windows, alphas=alphas).path(X, y).coefs


# %%
rng = np.random.default_rng(0)
X = rng.standard_normal((120, 160))
truth = np.zeros(160)
truth[5:13] = np.hanning(10)[1:-1]
truth[30:36] = -0.7
y = X @ truth + rng.standard_normal(120)

model = ConvexRegressor(windows, alphas=30).fit(X, y)  # alpha by cross-validation
report = verify(model, X, y)
print(f"solver: {model.solver_}, verdict: {report.verdict}")

# %%
widths, alphas = [40, 80, 160], np.geomspace(0.4, 0.05, 20)
solvers = {"CVXPY loop": prototype, "ConvexRegressor": at_speed}
seconds, coefs = {name: [] for name in solvers}, {}
for name, solve in solvers.items():
    for width in widths:
        gc.collect()  # or one solver's rubbish is cleared on the other's clock
        start = process_time()
        coefs[name] = solve(X[:, :width], y, alphas)
        seconds[name].append(process_time() - start)

# %%
figure, (fit, clock) = plt.subplots(1, 2, figsize=(10, 3.8), width_ratios=[3, 2], layout="constrained")
fit.bar(range(50), truth[:50], color="0.88", label="truth")
fit.plot(coefs["CVXPY loop"][-1, :50], "o", fillstyle="none", markersize=8, label="CVXPY loop")
fit.plot(coefs["ConvexRegressor"][-1, :50], ".", label="ConvexRegressor")
fit.set(title="The same answer", xlabel="the first 50 of 160 columns", ylabel="coefficient")
fit.legend(frameon=False)
for name, times in seconds.items():
    clock.semilogy(widths, times, "o-", label=name)
clock.set(title="A path of 20 alphas", xlabel="columns", ylabel="CPU seconds", xticks=widths)
clock.legend(frameon=False)
plt.show()
