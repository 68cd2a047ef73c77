"""Runs one request inside a program's own environment. Only built-in types and .npz files cross over."""

import json
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

from . import Clock

QUICK = 3.0  # seconds; a slower call is steady enough to be timed once

folder = Path(sys.argv[1])
request = json.loads((folder / "request.json").read_text())
module, function = request["call"].split(".")
fit = getattr(import_module(f".{module}", __package__), function)
if (folder / "warm_up.npz").exists():
    fit(Clock(), **np.load(folder / "warm_up.npz"), **request["options"])

data, clock, times = dict(np.load(folder / "data.npz")), Clock(request["timeout"]), []
for _ in range(request["repeats"]):
    answer = fit(clock, **data, **request["options"])
    times.append(clock.seconds)
    if clock.seconds > QUICK:
        break
np.savez(folder / "answer.npz", seconds=min(times), **answer)
