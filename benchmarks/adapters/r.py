"""Calls an R package, in a process that stays alive so that the warm-up counts."""

import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from ..peers import HOME
from . import Answer, Array, Clock


def call(package: str, clock: Clock, words: list[str], data: dict[str, Array]) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (data | {"rows": len(data["y"])}).items():
            np.ravel(values, order="F").astype(float).tofile(Path(folder, name))
        _ask(package, folder, *words)
        with clock:
            _ask(package, "fit")
        _ask(package, "write")
        answer = {file.stem: np.fromfile(file) for file in Path(folder).glob("*.out")}
    if "beta" not in answer:
        return answer
    beta = answer.pop("beta").reshape(len(answer["alphas"]), -1)
    if (width := data["X"].shape[1] + 1 if "X" in data else beta.shape[1]) < beta.shape[1]:
        beta = beta.reshape(len(beta), -1, width)  # one row for each class or response
    return answer | {"intercepts": beta[..., 0], "coefs": beta[..., 1:]}


@cache
def _process(package: str) -> subprocess.Popen[str]:
    scripts = (Path(__file__).with_name(f"{name}.R") for name in ("serve", package))
    command = [HOME / package / "bin/Rscript", "--vanilla", *scripts]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _ask(package: str, *words: str) -> None:
    print(*words, sep="\t", file=_process(package).stdin, flush=True)
    if _process(package).stdout.readline() != "done\n":
        _process.cache_clear()
        raise ChildProcessError(f"{package} stopped")
