from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and other programs' answers, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared, which holds public data and other programs' answers")
    return folder
