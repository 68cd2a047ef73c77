"""Interaction paths against hierScale, and one alpha against a direct CVXPY solve."""

from functools import partial

import numpy as np

from .. import hierarchical, problems
from ..problems import Data
from ..report import Table
from ..runner import Runner

COUNT, MIN_RATIO, MAX_TERMS = 50, 0.1, 200
NOTE = f"""\
hierScale's objective on its own alphas, until it has {MAX_TERMS} terms. The HierNet row sets our path of
all {COUNT} alphas for that penalty against the time of hierScale's path. The CVXPY row is one alpha from
a cold start, the middle of the grid. The residual is the move of a unit proximal gradient step."""


def run(runner: Runner) -> Table:
    table = Table("Interaction paths", NOTE)
    for name in runner.names("INTERACTIONS"):
        with table.attempt(name):
            _compare(table, runner, name)
    paths = table.against("hierScale")
    table.target("Against hierScale", [row for row in paths if "HierNet" not in row.workload], each=5)
    table.target("Against hierScale at scale", [row for row in paths if row.workload == "p2000"], each=10)
    table.target(
        "HierNet within 3 times hierScale", [row for row in paths if "HierNet" in row.workload], 1 / 3
    )
    table.target("Against CVXPY", table.against("CVXPY"), each=100)
    return table


def _compare(table: Table, runner: Runner, name: str) -> None:
    data = problems.interactions(name, runner.seed)
    score = partial(hierarchical.score, data["X"], data["y"], penalty="cap")
    theirs = runner.peer("hierscale.path", data, count=COUNT, min_ratio=MIN_RATIO, max_terms=MAX_TERMS)
    if "alphas" in theirs:
        ours = runner.ours("interactions", data | {"alphas": theirs["alphas"]}, penalty="cap")
    else:  # it timed out before telling its alphas
        ours = runner.ours("interactions", _with_grid(data, "cap"), penalty="cap", max_terms=MAX_TERMS)
    table.add(name, "hierScale", theirs, ours, score)
    if name != "p100":
        return
    ours = runner.ours("interactions", _with_grid(data, "hiernet"), penalty="hiernet")
    table.check(len(ours["alphas"]) == COUNT, f"{name}: our HierNet path ended early")
    table.add(
        f"{name}, HierNet", "hierScale", theirs, ours, partial(score, penalty="hiernet"), same_problem=False
    )
    problem = data | {"alphas": _with_grid(data, "cap")["alphas"][[COUNT // 2]]}
    direct = runner.peer("cvxpy.single", problem)
    table.add(name, "CVXPY", direct, runner.ours("interactions", problem, penalty="cap"), score)


def _with_grid(data: Data, penalty: str) -> Data:
    top = hierarchical.alpha_max(data["X"], data["y"], penalty)
    return data | {"alphas": top * np.geomspace(1, MIN_RATIO, COUNT)}
