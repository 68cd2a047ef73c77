"""Run the peers beside structsparse on one thread, check that the answers match, and print the ratios.

Exits with 1 if answers differ or a program fails. A missed speed target is reported, but is no failure.
"""

import argparse
import sys
from functools import partial

from . import peers, report, tables, workloads
from .jobs import cv, interactions, large, lasso, outcomes, real, scad, startup, structured
from .runner import Runner

JOBS = {
    "scad": scad.run,
    "lasso": partial(lasso.run, family="gaussian"),
    "cv": cv.run,
    "logistic": partial(lasso.run, family="binomial"),
    "poisson": partial(lasso.run, family="poisson"),
    "interactions": interactions.run,
    "structured": structured.run,
    "outcomes": outcomes.run,
    "real": real.run,
    "cores": large.cores,
    "floors": large.floors,
    "startup": startup.run,
}
SLOW_JOBS = {"products": large.validation, "billion": partial(large.floors, p=45_000, verified=True)}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    parser.add_argument(
        "jobs",
        nargs="*",
        metavar="job",
        help=f"any of {', '.join(JOBS)} (the default), or of {', '.join(SLOW_JOBS)}",
    )
    parser.add_argument("--workloads", nargs="+", metavar="NAME", help="default: all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3, help="a quick call counts as its best of this many")
    parser.add_argument("--timeout", type=float, default=150, help="seconds for one call of a peer")
    parser.add_argument(
        "--reuse", action="store_true", help="take peers' answers and times from earlier runs"
    )
    args = parser.parse_args()
    names = [*workloads.GROUPED, *workloads.INTERACTIONS, *workloads.STRUCTURED, *workloads.OUTCOMES]
    names += [table.name for table in tables.TABLES + tables.UNTIMED_TABLES]
    for given, known in (args.jobs, JOBS | SLOW_JOBS), (args.workloads or [], names):
        if unknown := set(given) - set(known):
            parser.error(f"unknown: {', '.join(sorted(unknown))}. Choose from {', '.join(known)}.")
    if args.repeats < 1 or args.timeout <= 0:
        parser.error("--repeats and --timeout must be positive")

    pins = ", ".join(packages[0] for packages in peers.PACKAGES.values())
    print(f"# Comparison with peers, seed {args.seed}\n\nPeers: {pins}.\n\n{report.LEGEND}\n", flush=True)
    if args.reuse:
        print("**--reuse: the peers' answers and times come from earlier runs where there are any.**\n")
    runner, done = Runner(args.seed, args.repeats, args.timeout, args.reuse, args.workloads), []
    for job in args.jobs or JOBS:
        table = (JOBS | SLOW_JOBS)[job](runner)
        if table.rows or table.lines or table.failures:
            done.append(table)
            print(table, flush=True)
    if not done:
        parser.error("these jobs use none of these workloads")
    return int(any(table.failures for table in done))


if __name__ == "__main__":
    sys.exit(main())
