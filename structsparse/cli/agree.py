"""structsparse agree"""

from argparse import Namespace
from functools import partial

import numpy as np

from ..harness.problems import SUITES
from ..harness.reference import RESOLUTION
from ..harness.sweep import sweep, tally
from .writing import check_outputs, write_all, write_csv


def run(options: Namespace) -> bool:
    check_outputs({"--csv": options.csv})
    results = sweep(
        list(dict.fromkeys(options.suites or SUITES)), options.problems, options.seed, options.jobs
    )
    if options.csv:
        write_all({options.csv: partial(write_csv, results)})
    print(tally(results).to_string(float_format="{:.1e}".format, na_rep="-"), end="\n\n")
    for row in results[~results["agreed"].astype(bool)].itertuples():
        support = " But the selected terms differ." * (getattr(row, "same_support", None) is False)
        print(f"DISAGREED: {row.suite} {row.number}, {row.penalty}: {row.verdict}. {row.reason}{support}")
    if count := np.count_nonzero(results.get("unresolved_terms", 0) > 0):
        print(
            f"In {count} problem(s), one solver alone selects terms below {RESOLUTION:g} sd(y), "
            "which neither resolves."
        )
    print(f"The solvers agree on {results['agreed'].sum()} of {len(results)} problems.")
    return bool(results["agreed"].all())
