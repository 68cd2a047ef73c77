"""A MkDocs hook that appends the public signatures and docstrings to api.md."""

import inspect
from typing import Any

import structsparse
from structsparse import losses, penalties, plots, theory
from structsparse.harness import PathReport, Report, SolverCheck, check_solver
from structsparse.models.base import SparseModel
from structsparse.models.path_record import Path
from structsparse.models.responses import Classifier, Regressor
from structsparse.solvers.records import Certificate

_RECORDS = [Certificate, Path, Report, PathReport, SolverCheck]


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    if page.file.src_uri != "api.md":
        return markdown
    methods = [SparseModel.fit, SparseModel.path, SparseModel.summary]
    sections = {
        "structsparse": _public(structsparse),
        "Shared by the estimators": [SparseModel, *methods],
        "Regressors": [Regressor.predict, Regressor.score],
        "Classifiers": [Classifier.predict, Classifier.predict_proba, Classifier.decision_function],
        "structsparse.harness": [check_solver],
        "Records": _RECORDS,
        **{module.__name__: _public(module) for module in (losses, penalties, plots, theory)},
    }
    return "\n\n".join(
        [
            markdown,
            *(f"## {title}\n\n" + "\n\n".join(map(_entry, items)) for title, items in sections.items()),
        ]
    )


def _public(module: Any) -> list:
    return [getattr(module, name) for name in module.__all__]


def _entry(item: Any) -> str:
    if item in _RECORDS:  # their fields are explained in the source
        return f"### {item.__name__}\n\n```\n{inspect.getsource(item).split('    def ')[0].strip()}\n```"
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(item).parameters.values()]
    call = inspect.Signature([each for each in parameters if each.name != "self"])
    return f"### {item.__name__}\n\n`{item.__name__}{call}`\n\n```text\n{inspect.getdoc(item)}\n```"
