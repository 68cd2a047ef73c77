"""A Griffe extension that lets mkdocstrings read docstrings that are written for `help()`."""

import re
from typing import Any

from griffe import Attribute, Docstring, Extension, Object

_HEADING = re.compile(r"^(\w+)\n-{3,}$", re.MULTILINE)
_ENTRY = re.compile(r"^(\w+(?:, \w+)*) : ", re.MULTILINE)  # as in "tol, max_iter : a fit is certified..."
_SUBSCRIPT = re.compile(r"(?<=\|)_")  # as in ||b||_2, where Markdown would begin emphasis
_COMMENT = re.compile(r"  # (.+)$")


class PlainDocstrings(Extension):
    def on_instance(self, *, obj: Object, **_: Any) -> None:
        if obj.docstring:
            text = _HEADING.sub(r"**\1**", obj.docstring.value)
            text = _SUBSCRIPT.sub(r"\\_", text)
            obj.docstring.value = _ENTRY.sub(r"\n`\1`\n:   ", text)

    def on_attribute_instance(self, *, attr: Attribute, **_: Any) -> None:
        """A comment after a record's field describes it."""
        if not attr.docstring and (comment := _COMMENT.search(attr.source)):
            attr.docstring = Docstring(comment[1], parent=attr)
