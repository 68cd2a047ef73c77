"""The group lasso path against adelie and, for logistic and Poisson loss, grpreg."""

from functools import partial

from .. import problems
from ..adapters import Answer
from ..problems import Data
from ..report import Score, Table
from ..runner import Runner
from . import add_paths

ABOUT_OURS = 3e-7  # a tenth of adelie's tolerance cuts its residual about threefold
NOTE = f"""\
adelie runs at the loosest power of ten that brings its residual to {ABOUT_OURS:g}. It is handed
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
    table.target("Against adelie", table.against("adelie"), each=1, mean=3 if family == "gaussian" else None)
    table.target("Against grpreg", table.against("grpreg"), each=5)
    return table


def _adelie(runner: Runner, data: Data, family: str, score: Score) -> dict[str, Answer]:
    for exponent in range(12, 21):
        tol = float(f"1e-{exponent}")
        answer = runner.peer("adelie.path", data, family=family, tol=tol)
        if "alphas" not in answer or score(answer)[1].max() <= ABOUT_OURS:
            break
    return {f"adelie, tol {tol:g}": answer}
