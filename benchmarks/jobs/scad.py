"""The group SCAD path against grpreg and skein-glm."""

from functools import partial

from .. import problems
from ..report import Table
from ..runner import Runner
from . import add_paths

NOTE = """\
The same alphas, a = 3 and orthonormalised groups; the peers keep their default tolerances. SCAD is not
convex, so stationary answers count as matching even if they are different local minima."""
MODEL = {"penalty": "scad", "family": "gaussian"}


def run(runner: Runner) -> Table:
    table = Table("Group SCAD path", NOTE, convex=False)
    for name in runner.names("GROUPED"):
        with table.attempt(name):
            data, design = problems.grouped(name, runner.seed)
            answers = {
                "grpreg": runner.peer("grpreg.path", data, **MODEL),
                "skein-glm": runner.peer("skein.scad", data),
            }
            add_paths(table, runner, name, data, answers, partial(design.score, data["y"], **MODEL), **MODEL)
    table.target("Against the faster peer", table.rows, each=5, mean=10)
    if finished := [row for row in table.rows if not row.bound]:
        worst = max(finished, key=lambda row: row.difference)
        reached = f"{worst.difference:.1e} against {worst.peer} on {worst.workload}"
        table.verdict("Mean objective within 0.1% on each path", reached, worst.difference <= 1e-3)
    return table
