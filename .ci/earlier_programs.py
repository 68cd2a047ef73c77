"""Runs the manual's code and the examples of an earlier commit against today's package."""

import re
import subprocess
import sys
import traceback
import warnings
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
from sklearn.exceptions import ConvergenceWarning

BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=Path(__file__).parents[1], encoding="utf-8")


def programs(commit: str) -> dict[str, str]:
    found = {}
    for name in git("ls-tree", "-r", "--name-only", commit, "README.md", "docs", "examples").splitlines():
        if name.endswith(".md"):
            found[name] = "\n".join(BLOCK.findall(git("show", f"{commit}:{name}")))
        elif name.startswith("examples/"):
            found[name] = git("show", f"{commit}:{name}")
    return {name: code for name, code in found.items() if code}


def runs(name: str, code: str) -> bool:
    with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(StringIO()):
        try:
            exec(compile(code, f"<{name}>", "exec"), {"__name__": "__main__"})
        except Exception:
            traceback.print_exc()
            return False
        finally:
            plt.close("all")
    return True


if __name__ == "__main__":
    plt.switch_backend("agg")
    warnings.filterwarnings("ignore", "FigureCanvasAgg is non-interactive")
    warnings.simplefilter("error", ConvergenceWarning)
    results = {name: runs(name, code) for name, code in programs(sys.argv[1]).items()}
    for name, passed in results.items():
        print("ok    " if passed else "FAILED", name)
    sys.exit(not (results and all(results.values())))
