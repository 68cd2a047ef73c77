"""A MkDocs hook that follows each Python block with its output, on the `pages_with_output`."""

import re
from itertools import count

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import Files
from mkdocs.structure.pages import Page
from running import output_of

_BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def on_page_markdown(markdown: str, page: Page, config: MkDocsConfig, files: Files) -> str:
    if page.file.src_uri not in config.extra["pages_with_output"]:
        return markdown
    names = {"__name__": "__main__"}
    figures = (f"{page.file.name}-{number}" for number in count(1))
    return _BLOCK.sub(
        lambda block: f"{block[0]}\n\n{output_of(block[1], names, next(figures), files, config)}", markdown
    )
