"""Writing a new penalty

A penalty needs one method, which states it in CVXPY. This one keeps CAP's groups, but charges a product by
how far apart its variables lie, as suits a time series. The searches find no counter-example to its
hierarchy or its constants.

It also charges more in all, and that alone removes false products. So the fair rival is CAP with a heavier
`interaction_weight`, and each penalty chooses its alpha by cross-validation. Only neighbours interact in
these data. The heavier weights close much of the gap, and what is left is the gain from knowing the order.
"""

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np

from structsparse import InteractionRegressor
from structsparse.penalties import CAP, InteractionPenalty
from structsparse.theory import a3_counterexamples, hierarchy_counterexample


class Neighbourly(InteractionPenalty):
    hierarchy = "strong"

    def expression(self, main, interactions):
        first, second = np.triu_indices(main.size, 1)
        families = [
            cp.hstack([main[j], interactions[(first == j) | (second == j)]]) for j in range(main.size)
        ]
        return sum(cp.norm(family) for family in families) + (second - first) @ cp.abs(interactions)

    def l1_bounds(self, p):
        return 1, p + 1


print("Against (A3):", a3_counterexamples(Neighbourly()))
print("Against hierarchy:", hierarchy_counterexample(Neighbourly()))

# %%
p, rng = 10, np.random.default_rng(0)
truth = np.diag(np.resize([1.0, -1.0, 0.0], p - 1), 1)
penalties = {f"CAP,\nweight {weight}": CAP(interaction_weight=weight) for weight in (1, 4, 16)}
penalties["Neighbourly"] = Neighbourly()


def signal(X):
    return X.sum(axis=1) + ((X @ truth) * X).sum(axis=1)


new = rng.standard_normal((2000, p))
errors = np.zeros((8, len(penalties)))
false = np.zeros_like(errors)
for draw in range(len(errors)):
    X = rng.standard_normal((100, p))
    y = signal(X) + 1.5 * rng.standard_normal(100)
    for column, penalty in enumerate(penalties.values()):
        model = InteractionRegressor(penalty, alphas=30, alpha_min_ratio=0.003).fit(X, y)
        errors[draw, column] = np.mean((model.predict(new) - signal(new)) ** 2)
        false[draw, column] = np.count_nonzero(model.interaction_coef_.toarray()[truth == 0])

# %%
figure, panels = plt.subplots(1, 2, figsize=(9, 3.8), layout="constrained")
for axes, (title, values) in zip(panels, {"Error on new rows": errors, "False products": false}.items()):
    each = axes.plot([*penalties], values.T, ".-", color="0.75", linewidth=0.8)
    mean = axes.plot([*penalties], values.mean(axis=0), "o-", linewidth=2)
    axes.set(title=title, ylim=(0, None))
panels[0].legend([each[0], *mean], ["one data set", "mean of eight"], frameon=False)
plt.show()
