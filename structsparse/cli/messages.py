"""Text for the terminal: one line a message, in the words of the command line."""

import re
import sys

_PENALTY_NUMBERS = ("a", "q", "window", "interaction_weight", "prior", "curvature", "theta", "delta", "tau")
_FIT_NUMBERS = ("alpha", "alphas", "alpha_min_ratio", "lla_steps", "max_iter", "tol", "tolerance")
_FLAGS = {
    "give it the category dtype or wrap it in C() in a formula": "list it in --factors",
    "Leave it out": "Leave it out with --drop",
    "leave it out": "leave it out with --drop",
    "Correct such values and convert the column to numbers.": "Correct such values.",
    "y is passed apart": "the response goes in --target",
    "Give alpha as a number": "Give --alpha as a number",
    "Give them a positive weight": "Take them out of --unpenalised",
    "Raise max_iter or alpha": "Raise --max-iter or --alpha",
    "alpha='cv'": "--alpha cv",
    "Use a larger alpha": "Use a larger --alpha",
    "on_missing='impute'": "--on-missing impute",
    "or fill or drop those rows": "or with --on-missing drop",
    "fill or drop that row": "fill it, or give --on-missing drop",
    "fit_intercept=False": "--no-intercept",
    "squares=True": "--squares",
    "solver='conic'": "--solver conic",
    "solver='fast'": "--solver fast",
    "A concave function cannot take HierNet(strong=False)": "--scad cannot go with --weak",
    "window=": "--window ",
    "max_iter=": "--max-iter ",
    "max_terms": "--max-terms",
    "tol=": "--tol ",
    "n_subsamples must": "--subsamples must",
    "false_terms must": "--false-terms must",
    "stability_selection": "--stability",
    "marginal_fdr": "--mfdr",
    "split_inference": "--split-inference",
    "held_out_error": "--held-out",
    "family='poisson'": "--family poisson",
    "cv must": "--folds must",
    **{f"{name} must": f"--{name.replace('_', '-')} must" for name in _PENALTY_NUMBERS + _FIT_NUMBERS},
}
# Quoted text is the user's, and is matched only so that it is passed over.
_PHRASE = re.compile(rf"""(?<![\w-])({"|".join(map(re.escape, _FLAGS))}|'[^']*'|"[^"]*")""")


def printable(text: object) -> str:
    """The text with escapes for whatever a terminal would act on."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(text))


def complain(kind: str, message: object) -> None:
    line = _PHRASE.sub(lambda phrase: _FLAGS.get(phrase[0], phrase[0]), " ".join(str(message).splitlines()))
    print(f"structsparse: {kind}: {printable(line)}", file=sys.stderr)
