"""Times one call in a fresh process, and keeps the peers' answers for --reuse."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import peers, problems, workloads
from .adapters import Answer
from .problems import Data


class RunError(Exception):
    """A program crashed, or gave nothing to compare."""


@dataclass
class Runner:
    seed: int
    repeats: int
    timeout: float
    reuse: bool
    workloads: list[str] | None

    def names(self, kind: str) -> list[str]:
        return [name for name in getattr(workloads, kind) if not self.workloads or name in self.workloads]

    def ours(self, function: str, data: Data, **options: Any) -> Answer:
        return self._run(f"ours.{function}", data, timeout=0, **options)

    def peer(self, call: str, data: Data, numba_cache: str = "", **options: Any) -> Answer:
        """After a timeout, the answer holds only `seconds`: a lower bound."""
        digest = hashlib.sha256(repr((peers.PACKAGES.get(call.split(".")[0]), options)).encode())
        for values in data.values():
            digest.update(values.tobytes())
        file = peers.HOME / "answers" / f"{call}-{digest.hexdigest()[:16]}.npz"
        if self.reuse and file.exists():
            answer = dict(np.load(file))
            if "alphas" in answer or answer["seconds"] >= self.timeout:
                return answer
        answer = self._run(call, data, self.timeout, numba_cache, **options)
        file.parent.mkdir(parents=True, exist_ok=True)
        np.savez_compressed(file, **answer)
        return answer

    def _run(self, call: str, data: Data, timeout: float, numba_cache: str = "", **options: Any) -> Answer:
        """With `numba_cache`, time the very first call in the process, compiling into that folder."""
        program = call.split(".")[0]
        python = peers.install(program)
        print(f"  {call} {len(data['y']):,} rows {options or ''}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            env = os.environ | {"TMPDIR": name}
            request = {"call": call, "options": options, "timeout": timeout, "repeats": self.repeats}
            if numba_cache:
                env["NUMBA_CACHE_DIR"], request["repeats"] = numba_cache, 1
            else:
                np.savez(folder / "warm_up.npz", **problems.tiny(data))
            np.savez(folder / "data.npz", **data)
            (folder / "request.json").write_text(json.dumps(request))
            status = _execute([python, "-m", "benchmarks.adapters", folder], env, folder / "log")
            if status == -signal.SIGALRM:
                return {"seconds": timeout}
            if status:
                raise RunError(f"{call} exited with {status}:\n{(folder / 'log').read_text()[-1500:]}")
            return dict(np.load(folder / "answer.npz"))


def _execute(command: list[Any], env: dict[str, str], log: Path) -> int:
    with log.open("w") as out:
        process = subprocess.Popen(
            command, cwd=problems.CHECKOUT, env=env, stdout=out, stderr=out, process_group=0
        )
    try:
        return process.wait()
    finally:
        with suppress(ProcessLookupError):  # R would outlive a timeout or Ctrl-C
            os.killpg(process.pid, signal.SIGKILL)
