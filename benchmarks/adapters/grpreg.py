"""grpreg at its defaults, in an R process that stays alive so that the warm-up counts."""

import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from . import Answer, Array, Clock


def path(clock: Clock, penalty: str, family: str, **data: Array) -> Answer:
    return _call(clock, ["grpreg", {"scad": "grSCAD", "lasso": "grLasso"}[penalty], family], data)


def cv(clock: Clock, **data: Array) -> Answer:
    return _call(clock, ["cv.grpreg", "grSCAD", "gaussian"], data)


@cache
def _session() -> subprocess.Popen[str]:
    command = [Path(os.environ["PEER_PREFIX"], "bin/Rscript"), "--vanilla", Path(__file__).with_suffix(".R")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _ask(*words: str) -> None:
    print(*words, sep="\t", file=_session().stdin, flush=True)
    if _session().stdout.readline() != "done\n":
        raise RuntimeError("R stopped")


def _call(clock: Clock, words: list[str], data: dict[str, Array]) -> Answer:
    with tempfile.TemporaryDirectory() as folder:
        for name, values in data.items():
            values.astype(float).ravel(order="F").tofile(Path(folder, name))
        _ask(folder, *words)
        with clock:
            _ask("fit")
        _ask("write")
        answer = {file.stem: np.fromfile(file) for file in Path(folder).glob("*.out")}
    beta = answer.pop("beta").reshape(len(answer["alphas"]), -1)
    return answer | {"intercepts": beta[:, 0], "coefs": beta[:, 1:]}
