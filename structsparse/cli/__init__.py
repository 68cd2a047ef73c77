"""The `structsparse` command."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from .messages import complain

_ERROR, _INTERRUPTED, _CLOSED_PIPE = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns 0, or 1 if a check failed, or 2 after an error."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: complain("warning", message)
            code = _run(argv)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes once more on its way out, which would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _CLOSED_PIPE
    except (ValueError, OSError) as error:
        complain("error", error)
    except MemoryError as error:
        complain("error", f"Out of memory. {error} Leave out columns with --drop, or give --max-terms.")
    except Exception as error:
        if isinstance(error.__cause__, KeyboardInterrupt):  # as compiled code passes it on
            return _INTERRUPTED
        complain("error", f"{type(error).__name__}: {error}")
    return _ERROR


def _run(argv: Sequence[str] | None) -> int:
    from .arguments import parse  # late, like the command's module, so that Ctrl-C in an import is caught

    try:
        options = parse(argv)
    except SystemExit:  # after --help or --version
        return 0
    return 0 if import_module(f"{__name__}.{options.command}").run(options) else 1
