"""LLA step by step

Group SCAD is fitted as a sequence of group lassos. Step 0 gives every group the weight alpha. Each later
step weights a group by SCAD's slope at its last norm. Large groups lose their penalty and grow to the
oracle's fit, which is least squares on the true groups. The smallest true group takes several steps, so
two-step LLA would leave it shrunk. The noise groups keep their full weight and stay at zero.
"""

import matplotlib.pyplot as plt
import numpy as np

from structsparse import GroupRegressor
from structsparse.penalties import GroupSCAD
from structsparse.simulations import autoregressive
from structsparse.theory import oracle_estimator

alpha, steps, active = 0.33, range(10), [2, 5, 8]
rng = np.random.default_rng(1)
X, groups = autoregressive(100, 60, 0.3, rng), np.repeat(np.arange(20), 3)
truth = np.zeros((20, 3))
truth[active] = [[1.5, -1, 1], [0.85, -0.7, 0.4], [0.7, -0.6, 0.6]]
y = X @ truth.ravel() + rng.standard_normal(100)


def group_norms(coef):
    return np.linalg.norm(coef.reshape(-1, 3), axis=1)


scad = GroupSCAD(a=3)
model = GroupRegressor(scad, alpha=alpha, groups=groups, standardize=False, group_weights=1)
norms = np.array([group_norms(model.set_params(lla_steps=step).fit(X, y).coef_) for step in steps])
weights = scad.derivative(np.vstack([np.zeros(20), norms[:-1]]), alpha)
oracle = group_norms(oracle_estimator(X, y, groups, active))

# %%
figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for axes, values in ((left, weights), (right, norms)):
    noise = axes.plot(steps, np.delete(values, active, axis=1), ".-", color="0.65")
    true = [
        axes.plot(steps, values[:, group], "o-", markersize=size, fillstyle="none")[0]
        for group, size in zip(active, (12, 8, 4))  # nested, so that all three show at zero
    ]
dashes = right.hlines(oracle[active], 0, steps[-1], ["C0", "C1", "C2"], "--", linewidth=1)
left.set(title="The weight that goes in", xlabel="LLA step", ylabel="weight of the group")
right.set(title="The fit that comes out", xlabel="LLA step", ylabel="norm of the group")
labels = [*(f"group {label}" for label in active), "17 noise groups", "oracle"]
figure.legend([*true, noise[0], dashes], labels, loc="outside lower center", ncols=5, frameon=False)
plt.show()
