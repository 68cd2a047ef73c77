"""The on-disk cache of compiled code, and Ctrl-C."""

import ast
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from structsparse.kernels.cache import SOURCES

PACKAGE = SOURCES[0].parents[1]

# `package` is a copy of the kernels, with one more that takes code from one file and a constant from another.
KERNEL = """
from ..penalties.table import MAIN_OR_SUM
from .jit import kernel
from .linear import norm

@kernel
def probe(matrix):
    return norm(matrix[0], 0, 2) + MAIN_OR_SUM
"""
PROBE = """
import sys, numpy as np
from package.kernels.probe import probe
print(probe(np.array([[3.0, 4], [12, 0]], order=sys.argv[1])), sum(probe.stats.cache_misses.values()))
"""
# Both processes have looked for a file, and found none, before either writes its own.
RACE = """
import sys, time, pathlib, numba.core.event as event
class Meet(event.Listener):
    def on_start(self, _):
        pathlib.Path(sys.argv[1]).touch()
        while not (pathlib.Path("C").exists() and pathlib.Path("F").exists()):
            time.sleep(0.001)
    def on_end(self, _): pass
event.register("numba:compile", Meet())
"""


@pytest.fixture
def copy(tmp_path):
    for source in [*SOURCES, PACKAGE / "arrays.py", PACKAGE / "penalties" / "layout.py"]:
        target = tmp_path / "package" / source.relative_to(PACKAGE)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)
    (tmp_path / "package" / "kernels" / "probe.py").write_text(KERNEL)
    return tmp_path / "package"


def probe(package, order="C", prelude="", **changes):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | changes
    command = [sys.executable, "-c", prelude + PROBE, order]
    done = subprocess.run(
        command, cwd=package.parent, env=environment, capture_output=True, text=True, timeout=120
    )
    return done.stdout.split() or done.stderr


def edit(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_the_cache_is_used_and_never_stale(copy):
    assert probe(copy) == ["5.0", "1"]
    assert probe(copy) == ["5.0", "0"]
    edit(copy / "kernels" / "linear.py", "return np.sqrt(total)", "return total")
    assert probe(copy) == ["25.0", "1"]
    edit(copy / "penalties" / "table.py", "MAIN_OR_SUM = 0.0", "MAIN_OR_SUM = -1.0")
    assert probe(copy) == ["24.0", "1"]


def test_kernels_import_only_watched_files():
    imported = {
        node.module
        for file in (PACKAGE / "kernels").glob("*.py")
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.ImportFrom) and node.level > 1
    }
    assert imported == {"arrays", "penalties.table", "tuning"}  # from the first, only annotations


def test_two_processes_compile_at_once(copy):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(lambda order: probe(copy, order, RACE), "CF")) == [["5.0", "1"]] * 2
    assert [probe(copy, order) for order in "CF"] == [["5.0", "0"]] * 2


def test_a_damaged_file_is_compiled_anew(copy):
    def files():
        return set(copy.glob("kernels/__pycache__/*.nbc"))

    probe(copy, "F")
    (other,) = files()
    probe(copy)
    (file,) = files() - {other}
    whole = file.read_bytes()
    middle = len(whole) // 2
    for damaged in (whole[:middle], whole[:middle] + b"\xff" * 8 + whole[middle + 8 :], other.read_bytes()):
        file.write_bytes(damaged)
        assert probe(copy) == ["5.0", "1"]
    assert probe(copy) == ["5.0", "0"]


def test_no_writable_folder_is_needed(copy):
    blocked = copy / "kernels" / "__pycache__"
    blocked.touch()  # a file in the way stops even the superuser
    for _ in range(2):
        assert probe(copy, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == ["5.0", "1"]


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
@pytest.mark.parametrize(("estimator", "p"), [("GroupRegressor", 6000), ("InteractionRegressor", 300)])
def test_ctrl_c_interrupts_a_long_fit(estimator, p):
    script = f"""
import signal, numpy as np
from structsparse import {estimator} as Model
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).standard_normal((1000, {p} + 1))
Model(alphas=9).path(X[:20, 1:30], X[:20, 0])
Model(alphas=9, alpha_min_ratio=0.8).path(X[:, 1:], X[:, 0])  # LLVM can swallow a Ctrl-C, so compile first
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
