"""The on-disk cache of compiled code, and Ctrl-C."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from structsparse.solvers import kernels

# Calls a kernel that inlines a helper from another file. `package` is a copy of the kernels.
PROBE = """
import numpy as np
from package.solvers.kernels.group_checks import penalty_value as kernel
value = kernel(np.array([0, 1]), np.array([0]), np.array([3.0]), np.array([2.0]), 0.0, 0.0)
print(value, sum(kernel.stats.cache_misses.values()))
"""


@pytest.fixture
def copy(tmp_path):
    source, folder = Path(kernels.__file__).parent, tmp_path / "package" / "solvers" / "kernels"
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source.parents[1] / "arrays.py", tmp_path / "package")
    return folder


def probe(folder, **changes):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | changes
    done = subprocess.run(
        [sys.executable, "-c", PROBE], cwd=folder.parents[2], env=environment, capture_output=True, text=True
    )
    return done.stdout.split() or done.stderr


def test_the_cache_is_used_and_never_stale(copy):
    assert probe(copy) == ["6.0", "1"]
    assert probe(copy) == ["6.0", "0"]
    helper = copy / "folded.py"
    helper.write_text(helper.read_text().replace("return lam * t", "return 7 * lam * t"))
    assert probe(copy) == ["42.0", "1"]


def test_no_writable_folder_is_needed(copy):
    blocked = copy / "__pycache__"
    blocked.touch()  # a file in the way stops even the superuser
    for _ in range(2):
        assert probe(copy, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["6.0", "1"]


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize(("estimator", "p"), [("GroupRegressor", 6000), ("InteractionRegressor", 300)])
def test_ctrl_c_interrupts_a_long_fit(estimator, p):
    script = f"""
import signal, numpy as np
from structsparse import {estimator} as Model
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).standard_normal((1000, {p} + 1))
Model(alphas=9).path(X[:20, 1:30], X[:20, 0])
try:
    print("fitting", flush=True)
    Model(alphas=np.geomspace(0.1, 1e-4, 5000)).path(X[:, 1:], X[:, 0])
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "fitting\n"
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "interrupted\n"
        finally:
            process.kill()
