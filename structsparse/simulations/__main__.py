"""python -m structsparse.simulations NAME [--quick] [--jobs N]"""

from argparse import ArgumentParser
from collections.abc import Sequence
from inspect import getdoc, signature

from . import STUDIES


def main(arguments: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(prog="python -m structsparse.simulations", description="Run one seeded study.")
    commands = parser.add_subparsers(dest="name", required=True, metavar="NAME")
    for name, study in STUDIES.items():
        description = getdoc(study) or ""
        command = commands.add_parser(name, help=description.partition("\n")[0], description=description)
        if "data" in signature(study).parameters:
            command.add_argument("data", help="bardet, from the R package gglasso, as CSV: response first")
        if "seed" in signature(study).parameters:
            command.add_argument("--quick", action="store_true", help="a few small replications")
            command.add_argument(
                "--jobs", type=int, default=1, metavar="N", help="processes; -1 for all cores"
            )
            command.add_argument("--seed", type=int, default=0)
        command.add_argument("--csv", action="store_true", help="print CSV, with all digits")
    options = vars(parser.parse_args(arguments))
    study, as_csv = STUDIES[options.pop("name")], options.pop("csv")
    try:
        table = study(**options)
    except (OSError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")
    print(table.to_csv().rstrip() if as_csv else table.round(3).to_string())


if __name__ == "__main__":
    main()
