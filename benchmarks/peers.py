"""Installs each peer on first use, in an environment of its own."""

import shutil
import subprocess
import sys
from pathlib import Path

HOME = Path(__file__).parent / ".peers"
PACKAGES = {
    "grpreg": ["r-grpreg=3.5.0"],
    "glmnet": ["r-glmnet=5.0"],
    "skein": ["skein-glm==1.0.0"],
    "adelie": ["adelie==1.1.52"],
    "hierscale": ["hierscale==1.0.6", "gurobipy"],
    "skglm": ["skglm==0.5"],
}


def install(program: str) -> Path:
    """Return the interpreter for a program's adapter. Ours and CVXPY are in the running one already."""
    if program not in PACKAGES:
        return Path(sys.executable)
    prefix, packages = HOME / program, PACKAGES[program]
    if packages[0].startswith("r-"):
        python = Path(sys.executable)
        steps = [["micromamba", "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge"]]
    else:
        python = prefix / "bin" / "python"
        steps = [[sys.executable, "-m", "venv", prefix], [python, "-m", "pip", "install"]]
    steps[-1] += packages
    stamp = prefix / "installed.txt"
    if not stamp.exists() or stamp.read_text().split() != packages:
        print(f"Installing {' '.join(packages)} in {prefix}", file=sys.stderr)
        if not shutil.which(steps[0][0]):
            sys.exit(f"{program} is installed with {steps[0][0]}, which is not on the PATH.")
        shutil.rmtree(prefix, ignore_errors=True)
        for step in steps:
            done = subprocess.run(step, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"Could not install {program}:\n{done.stdout}{done.stderr}")
        stamp.write_text(" ".join(packages))
    return python
