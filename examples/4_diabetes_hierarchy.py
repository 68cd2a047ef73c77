"""Hierarchy on the diabetes data

Each bar shows the alphas at which a term is in the model, for the terms that enter first. The lasso on all
products treats them as unrelated columns, and takes some while a parent is still out. Under CAP a product
is never in the model without both of its parents.
"""

from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from sklearn.datasets import load_diabetes
from sklearn.preprocessing import scale

from structsparse import GroupRegressor, InteractionRegressor
from structsparse.theory import with_products

X, y = load_diabetes(return_X_y=True, as_frame=True)
names = np.array([*X, *map(":".join, combinations(X, 2))])
first, second = np.triu_indices(X.shape[1], 1)

lasso = GroupRegressor("lasso", standardize=False, alpha_min_ratio=0.01).path(with_products(scale(X)), y)
cap = InteractionRegressor("cap", alpha_min_ratio=0.01).path(X, y)
cap_coefs = np.c_[cap.coefs, [matrix.toarray()[first, second] for matrix in cap.interaction_coefs]]

# %%
colours = {"main effect": "C0", "product": "C9", "product without a parent": "C3"}
figure, panels = plt.subplots(1, 2, figsize=(9, 4.6), layout="constrained")
fits = {"Lasso on all products": (lasso.alphas, lasso.coefs), "CAP": (cap.alphas, cap_coefs)}
for axes, (title, (alphas, coefs)) in zip(panels, fits.items()):
    chosen = coefs != 0
    kinds = np.c_[np.zeros((len(alphas), X.shape[1])), np.where(chosen[:, first] & chosen[:, second], 1, 2)]
    entry = np.where(chosen.any(axis=0), chosen.argmax(axis=0), len(alphas))
    shown = np.argsort(entry, kind="stable")[:18]
    bars = np.ma.masked_array(kinds, ~chosen)[:, shown].T
    axes.pcolormesh(alphas, range(18), bars, cmap=ListedColormap([*colours.values()]), vmin=0, vmax=2)
    axes.hlines(np.arange(19) - 0.5, alphas[0], alphas[-1], "white", linewidth=3)
    axes.set(title=title, xlabel="alpha", xscale="log", xlim=alphas[[0, -1]], ylim=(17.5, -0.5))
    axes.set_yticks(range(18), names[shown])
    axes.xaxis.set_major_formatter("{x:g}")
handles = [Patch(color=colour, label=label) for label, colour in colours.items()]
figure.legend(handles=handles, loc="outside lower center", ncols=3, frameon=False)
plt.show()
