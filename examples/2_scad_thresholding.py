"""SCAD's thresholding and bias

On orthonormal columns a penalty acts on each least squares coefficient alone. The lasso takes alpha off
all of them, however large. SCAD and MCP set the same ones to zero, but leave those beyond 3 alpha as they
are, so their bias fades as the true coefficient grows.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import norm

from structsparse import GroupRegressor

least_squares = np.linspace(-3, 8, 441)
X = np.sqrt(len(least_squares)) * np.eye(len(least_squares))

# The chance of each least squares value, for each true coefficient.
truths = np.linspace(0, 5, 101)
chances = norm.pdf(least_squares, truths[:, None], 0.5)
chances /= chances.sum(axis=1, keepdims=True)

# %%
figure, (rule, bias) = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
rule.axline((0, 0), slope=1, color="0.6", linestyle=":", label="no penalty")
bias.axhline(0, color="0.6", linestyle=":")
for name, width in {"lasso": 6, "MCP": 3.5, "SCAD": 1.3}.items():  # thinner ones on top, as they overlap
    model = GroupRegressor(name.lower(), alpha=1, fit_intercept=False, standardize=False)
    model.fit(X, X @ least_squares)
    style = {"linewidth": width, "color": {"lasso": "lightsteelblue", "MCP": "C1", "SCAD": "k"}[name]}
    rule.plot(least_squares, model.coef_, label=name, **style)
    bias.plot(truths, chances @ model.coef_ - truths, **style)
rule.set(title="The fit at alpha = 1", xlabel="least squares coefficient", ylabel="penalised coefficient")
rule.set(xlim=(0, 5), ylim=(-0.2, 5))
rule.legend(frameon=False)
bias.set(title="Its bias, at a standard error of 0.5", xlabel="true coefficient", ylabel="mean fit - truth")
plt.show()
