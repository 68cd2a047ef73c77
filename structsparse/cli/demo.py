"""structsparse demo"""

from argparse import Namespace

from sklearn.datasets import load_diabetes

from ..harness import verify
from ..models.estimators import GroupRegressor, InteractionRegressor
from ..penalties import CAP, GroupSCAD
from .report import describe


def run(options: Namespace) -> bool:
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    cubics = " + ".join(name if X[name].nunique() == 2 else f"poly({name}, 3)" for name in X)
    models = {
        "Group SCAD, with a cubic for each variable but sex": GroupRegressor(GroupSCAD(), formula=cubics),
        "Interactions under strong hierarchy": InteractionRegressor(CAP()),
    }
    print(f"Diabetes progression after one year: {len(X)} patients, {X.shape[1]} variables.")
    print("The first run compiles the solvers, and takes longer.")
    passed = True
    for title, model in models.items():
        print(f"\n{title}\n{'=' * len(title)}", flush=True)
        report = verify(model.fit(X, y), X, y)
        print(f"{describe(model)}\n\nAgreement with the conic solver\n{report}")
        passed &= report.passed and model.certificate_.converged
    return passed
