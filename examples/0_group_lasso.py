"""The group lasso's ball and path

The lasso's unit ball has a corner on every axis, so each coefficient can be zero alone. With $b_1$ and $b_2$
in one group, the ball is round between them. Its rim sets $b_3$ to zero, and its two tips set the whole
group to zero, but nothing favours $b_1 = 0$ without $b_2 = 0$.

The paths show the same thing. Under the lasso the three columns of a group enter one by one. Under the
group lasso they enter together, at the dots.
"""

import matplotlib.pyplot as plt
import numpy as np

from structsparse import GroupRegressor

rng = np.random.default_rng(0)
X = rng.standard_normal((100, 9))
groups = np.repeat([0, 1, 2], 3)
y = X @ [2, -1.2, 0.4, 0.9, -0.6, 0.2, 0, 0, 0] + rng.standard_normal(100)
paths = {
    "Lasso": GroupRegressor("lasso", alpha_min_ratio=0.01).path(X, y),
    "Group lasso": GroupRegressor("lasso", groups=groups, alpha_min_ratio=0.01).path(X, y),
}

# %%
# Each ball is two cones on one rim: a square for the lasso, and a circle for the group lasso.
rims = {"$|b_1| + |b_2| + |b_3| \\leq 1$": 4, "$\\|(b_1, b_2)\\|_2 + |b_3| \\leq 1$": 60}
figure = plt.figure(figsize=(9, 7), layout="constrained")
for column, ((name, path), (formula, sides)) in enumerate(zip(paths.items(), rims.items())):
    ball = figure.add_subplot(2, 2, 1 + column, projection="3d", elev=18, azim=-62)
    angle, height = np.meshgrid(np.linspace(0, 2 * np.pi, sides + 1), [-1, 0, 1])
    radius = 1 - np.abs(height)
    ball.plot_surface(radius * np.cos(angle), radius * np.sin(angle), height, color="lightsteelblue")
    ball.set(title=f"{name}: {formula}", xlabel="$b_1$", ylabel="$b_2$", zlabel="$b_3$", aspect="equal")
    ball.set(xticks=[-1, 0, 1], yticks=[-1, 0, 1], zticks=[-1, 0, 1])

    axes = figure.add_subplot(2, 2, 3 + column, xscale="log", xlabel="alpha", ylabel="coefficient")
    last_zero = (path.coefs != 0).argmax(axis=0) - 1
    for group, label in enumerate(["strong group", "weak group", "noise"]):
        lines = axes.plot(path.alphas, path.coefs[:, groups == group], color=f"C{group}")
        lines[0].set_label(label)
        axes.plot(path.alphas[last_zero[groups == group]], [0, 0, 0], "o", color=f"C{group}", zorder=3)
    axes.invert_xaxis()
    axes.xaxis.set_major_formatter("{x:g}")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
plt.show()
