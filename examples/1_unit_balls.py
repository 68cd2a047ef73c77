"""Unit balls and zero patterns

A penalty sets a coefficient to zero where its unit ball has a corner. The top row cuts each ball along
the main effect x0 and the product x0:x1. CAP, HierNet and Contiguous have no corner on the product's axis,
so the product brings x0 with it. Pairwise and Nested have one.

The bottom row fits one data set, in which x0:x1 and x5:x7 act, but of their parents only x1 has a main
effect. The diagonal holds the main effects. Contiguous, with windows of two, takes the neighbour x6 too.
"""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from structsparse import InteractionRegressor
from structsparse.penalties import CAP, Contiguous, HierNet, Nested, Pairwise

p, rng = 8, np.random.default_rng(0)
X = rng.standard_normal((300, p))
y = 2 * X[:, 0] * X[:, 1] + 2 * X[:, 5] * X[:, 7] + X[:, 1] + rng.standard_normal(300)

angles = np.linspace(0, 2 * np.pi, 241)
directions = np.c_[np.cos(angles), np.sin(angles)]
main_axis, product_axis = np.eye(p)[0], np.eye(p * (p - 1) // 2)[0]
colours = {"zero": "0.94", "main effect": "C0", "product": "C9", "product without a parent": "C3"}

# %%
figure, axes = plt.subplots(2, 5, figsize=(10, 4.6), sharey="row", layout="constrained")
for penalty, (ball, pattern) in zip([CAP(), HierNet(), Contiguous(2), Pairwise(), Nested()], axes.T):
    values = np.array([penalty.value(a * main_axis, b * product_axis) for a, b in directions])
    ball.fill(*(directions.T / values), facecolor="lightsteelblue", edgecolor="C0")
    ball.set(title=type(penalty).__name__, xlabel="x0", xlim=(-1.1, 1.1), ylim=(-0.9, 0.9))

    model = InteractionRegressor(penalty, alpha=0.25).fit(X, y)
    main, products = model.coef_ != 0, model.interaction_coef_.toarray() != 0
    kinds = np.diag(main) + products * np.where(np.outer(main, main), 2, 3)
    upper = np.ma.masked_array(kinds, np.tri(p, k=-1))
    edges = np.arange(p + 1) - 0.5
    pattern.pcolormesh(edges, edges, upper, cmap=ListedColormap([*colours.values()]), vmin=0, vmax=3, ec="w")
    pattern.set(xticks=range(p), yticks=range(p), ylim=(p - 0.5, -0.5), aspect=1, frame_on=False)
    pattern.tick_params(length=0)
axes[0, 0].set_ylabel("x0:x1")
axes[1, 0].set_ylabel("variable")
handles = [Patch(color=colour, label=label) for label, colour in colours.items()]
figure.legend(handles=handles, loc="outside lower center", ncols=4, frameon=False)
plt.show()
