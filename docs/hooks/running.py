"""Runs the manual's code, and keeps what it prints and draws."""

from contextlib import chdir, redirect_stdout
from io import BytesIO, StringIO
from tempfile import TemporaryDirectory
from unittest.mock import patch

import matplotlib.pyplot as plt
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files


def output_of(code: str, names: dict, figure: str, files: Files, config: MkDocsConfig) -> str:
    """The output as Markdown. A figure joins the site's files under the name `figure`."""
    plt.switch_backend("agg")
    with (
        TemporaryDirectory() as folder,
        chdir(folder),  # for the files that the code writes
        patch.object(plt, "show"),
        redirect_stdout(StringIO()) as printed,
    ):
        exec(compile(code, figure, "exec"), names)
    parts = []
    if plt.get_fignums():
        picture = BytesIO()
        plt.savefig(picture, format="png", dpi=130)
        plt.close("all")
        files.append(File.generated(config, f"figures/{figure}.png", content=picture.getvalue()))
        parts.append(f"![The figure that the code draws](figures/{figure}.png)")
    if printed.getvalue():
        parts.append(f'```text title="Output"\n{printed.getvalue()}```')
    return "\n\n".join(parts)
