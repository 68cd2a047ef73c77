"""A constrained fit in plain CVXPY

The penalties are CVXPY expressions, so they can go into problems that no estimator covers. Here each of
six variables enters as a staircase, with one coefficient for each step and one group for each variable.
Asking that no step goes down takes one constraint, and gives monotone effects.
"""

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

from structsparse.penalties import GroupLasso

n, p, knots = 150, 6, np.linspace(0, 1, 22)[1:-1]
effects = [lambda x: 3 * x**3, lambda x: np.tanh(12 * (x - 0.4)), np.zeros_like]
rng = np.random.default_rng(0)
x = rng.uniform(size=(n, p))
y = sum(effect(column) for effect, column in zip(effects, x.T)) + 0.7 * rng.standard_normal(n)

X, groups = 1.0 * (x[:, :, None] > knots).reshape(n, -1), np.repeat(np.arange(p), len(knots))
steps, intercept = cp.Variable(X.shape[1]), cp.Variable()
loss = cp.sum_squares(y - intercept - X @ steps) / (2 * n)
objective = cp.Minimize(loss + 0.002 * GroupLasso().expression(steps, groups))

figure, panels = plt.subplots(1, 3, figsize=(10, 3.4), sharey=True, layout="constrained")
for label, constraints in {"group lasso": [], "with steps >= 0": [steps >= 0]}.items():
    cp.Problem(objective, constraints).solve(solver=cp.CLARABEL)
    for variable, axes in enumerate(panels):
        heights = np.r_[0, steps.value[groups == variable].cumsum()]
        axes.stairs(heights - heights.mean(), np.r_[0, knots, 1], baseline=None, linewidth=1.8, label=label)

grid = np.linspace(0, 1, 200)
for variable, (axes, effect) in enumerate(zip(panels, effects)):
    axes.plot(grid, effect(grid) - effect(grid).mean(), "k:", label="truth")
    axes.set_xlabel(f"x{variable}")
panels[0].set_ylabel("centred effect")
panels[0].legend(frameon=False)
plt.show()
