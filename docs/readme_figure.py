"""Draws the README's figure: python docs/readme_figure.py"""

from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_diabetes

from structsparse import InteractionRegressor
from structsparse.plots import plot_interactions, plot_path

X, y = load_diabetes(return_X_y=True, as_frame=True)
model = InteractionRegressor("hiernet", alpha_min_ratio=0.02).fit(X, y)
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), width_ratios=[3, 2], layout="constrained")
plot_path(model, X, ax=left)
plot_interactions(model, ax=right)
figure.savefig(Path(__file__).with_name("diabetes.png"), dpi=90)
