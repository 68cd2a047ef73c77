"""A MkDocs hook that typesets $...$ and $$...$$ as MathML, which browsers draw without a script."""

import re
from html import unescape
from typing import Any

from latex2mathml.converter import convert
from mkdocs.exceptions import PluginError

# As the arithmatex extension leaves a formula: in a span with \( \), or in a div with \[ \].
_FORMULA = re.compile(r'(<(span|div) class="arithmatex">)\\[(\[](.*?)\\[)\]]</\2>([.,;:]?)', re.DOTALL)
# Left alone, browsers stretch the bars of a norm unevenly, pad a slash, and run "log" into its argument.
_AS_IN_TEX = {
    r"<mo[^>]*>(&#x02016;|&#x0007C;|&#x0002F;)</mo>": r'<mo stretchy="false" lspace="0" rspace="0">\1</mo>',
    "<mi>log</mi>": '<mo lspace="0" rspace="0.17em">log</mo>',
}


def on_page_content(html: str, **_: Any) -> str:
    return _FORMULA.sub(_typeset, html)


def _typeset(found: re.Match) -> str:
    opening, tag, formula, punctuation = found.groups()
    mathml = convert(unescape(formula), display="block" if tag == "div" else "inline")
    if "\\" in mathml:  # the converter passes on what it does not know
        raise PluginError(f"This formula has an unknown command: {formula}")
    for pattern, replacement in _AS_IN_TEX.items():
        mathml = re.sub(pattern, replacement, mathml)
    return f"{opening}{mathml}{punctuation}</{tag}>"  # inside, so that no line begins with a full stop
