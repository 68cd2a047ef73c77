"""The group lasso path against adelie and, for logistic and Poisson loss, grpreg."""

from functools import partial

import numpy as np

from .. import problems
from ..adapters import Answer
from ..problems import Data
from ..report import Score, Table
from ..runner import Runner
from . import add_paths

ABOUT_OURS = 3e-7  # a tenth of adelie's tolerance cuts its residual about threefold
NOTE = f"""\
adelie runs at its defaults, and then at tighter tolerances until its residual is {ABOUT_OURS:g}. It is handed
orthonormalised groups in its preferred layout, and neither that work nor the search for its tolerance is
counted. Our time includes orthonormalising. Where a peer ends its path early, ours is timed on the same
alphas."""


def run(runner: Runner, family: str) -> Table:
    table, model = Table(f"Group lasso path, {family}", NOTE), {"penalty": "lasso", "family": family}
    for name in runner.names("GROUPED"):
        with table.attempt(name):
            data, design = problems.grouped(name, runner.seed, family)
            score = partial(design.score, data["y"], **model)
            answers = _adelie(runner, data, family, score)
            if family != "gaussian":
                answers["grpreg, defaults"] = runner.peer("grpreg.path", data, **model)
            add_paths(table, runner, name, data, answers, score, **model)
    table.target("Against adelie at its defaults", table.against("adelie, defaults"), each=1)
    table.target(
        "Against adelie at our accuracy",
        table.against("adelie, tol"),
        each=1,
        mean=3 if family == "gaussian" else None,
    )
    table.target("Against grpreg", table.against("grpreg"), each=5)
    return table


def _adelie(runner: Runner, data: Data, family: str, score: Score) -> dict[str, Answer]:
    answers = {"adelie, defaults": runner.peer("adelie.path", data, family=family, tol=1e-7)}
    answer, exponent = answers["adelie, defaults"], 7
    while "alphas" in answer and (residual := score(answer)[1].max()) > ABOUT_OURS and exponent < 20:
        exponent = min(20, exponent + max(1, int(1.5 * np.log10(residual / ABOUT_OURS))))
        answer = runner.peer("adelie.path", data, family=family, tol=float(f"1e-{exponent}"))
    return answers | {f"adelie, tol 1e-{exponent}": answer}
