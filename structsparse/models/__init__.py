"""The scikit-learn estimators: terms from tables, scaling, and the choice of alpha."""
