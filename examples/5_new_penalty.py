"""Writing a new penalty

A penalty needs one method, which states it in CVXPY. This one keeps CAP's groups, but charges a product by
how far apart its variables lie, as suits a time series. The searches find no counter-example to its
hierarchy or its constants, and the conic solver fits it. Where only neighbours interact, it selects fewer
false products than CAP at the same alpha.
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

p, rng = 10, np.random.default_rng(0)
X = rng.standard_normal((100, p))
truth = np.diag(np.resize([1.0, -1.0, 0.0], p - 1), 1)
y = X.sum(axis=1) + ((X @ truth) * X).sum(axis=1) + 1.5 * rng.standard_normal(100)

products = {"Truth": truth}
for penalty in (CAP(), Neighbourly()):
    fitted = InteractionRegressor(penalty, alpha=0.08).fit(X, y).interaction_coef_.toarray()
    products[f"{penalty!r}: {np.count_nonzero(fitted[truth == 0])} false products"] = fitted

figure, panels = plt.subplots(1, 3, figsize=(10, 3.6), sharey=True, layout="compressed")
for axes, (title, matrix) in zip(panels, products.items()):
    image = axes.imshow(np.ma.masked_array(matrix, np.tri(p)), cmap="RdBu_r", vmin=-1.2, vmax=1.2)
    axes.plot(*np.nonzero((matrix != 0) & (truth == 0))[::-1], "kx", markersize=5)
    axes.set(title=title, xlabel="later variable", xticks=range(p), yticks=range(p))
panels[0].set_ylabel("earlier variable")
figure.colorbar(image, label="coefficient of the product")
plt.show()
