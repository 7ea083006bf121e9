import shutil

import pytest
from support.live_app import live_app


@pytest.fixture
def app():
    with live_app() as running:
        yield running


@pytest.fixture(scope="session")
def chromium():
    pytest.importorskip("playwright")
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    return path or pytest.skip("needs a system Chromium")
