"""A constrained fit in plain CVXPY

The convex penalties are CVXPY expressions, so they can go into a problem of your own. Here each of six
variables enters as a staircase, with one coefficient for each step and one group for each variable. Only
x0 and x1 act, and the group lasso sets the other four groups to zero. Its staircase for x1 goes down in
places. Asking that no step goes down takes one constraint, and gives monotone effects.
"""

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

from structsparse.penalties import GroupLasso

n, p, knots = 200, 6, np.linspace(0, 1, 12)[1:-1]
effects = [lambda x: 3 * x**3, lambda x: np.tanh(12 * (x - 0.4))]
rng = np.random.default_rng(1)
x = rng.uniform(size=(n, p))
y = sum(effect(column) for effect, column in zip(effects, x.T)) + 0.5 * rng.standard_normal(n)

X, groups = 1.0 * (x[:, :, None] > knots).reshape(n, -1), np.repeat(np.arange(p), len(knots))
steps, intercept = cp.Variable(X.shape[1]), cp.Variable()
loss = cp.sum_squares(y - intercept - X @ steps) / (2 * n)
objective = cp.Minimize(loss + 0.02 * GroupLasso().expression(steps, groups))

fits = {}
for label, constraints in {"group lasso": [], "with steps >= 0": [steps >= 0]}.items():
    cp.Problem(objective, constraints).solve(solver=cp.CLARABEL)
    fits[label] = steps.value.reshape(p, -1)

# %%
figure, (*curves, bars) = plt.subplots(1, 3, figsize=(10, 3.4), layout="constrained")
for (label, fit), width, shift in zip(fits.items(), (4, 1.8), (-0.2, 0.2)):
    for axes, own_steps in zip(curves, fit):
        heights = np.r_[0, own_steps.cumsum()]
        axes.stairs(heights - heights.mean(), np.r_[0, knots, 1], baseline=None, linewidth=width, label=label)
    norms = np.linalg.norm(fit, axis=1)
    bars.bar(np.arange(p) + shift, norms, width=0.4)
    print(f"{label} selects", np.flatnonzero(norms > 1e-5))  # Clarabel alone gives no exact zeros

grid = np.linspace(0, 1, 200)
for variable, (axes, effect) in enumerate(zip(curves, effects)):
    axes.plot(grid, effect(grid) - effect(grid).mean(), "k:", label="truth")
    axes.set(xlabel=f"x{variable}", ylabel="centred effect")
bars.set(ylabel="norm of the group", xticks=range(p), xticklabels=[f"x{j}" for j in range(p)])
curves[0].legend(frameon=False)
plt.show()
