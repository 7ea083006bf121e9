import pytest
from support.har import write_har

import soundstage


@pytest.fixture
def draft(tmp_path, monkeypatch):
    """Gives the environment that is learned from a list of calls."""
    monkeypatch.setenv("SOUNDSTAGE_DEBUG", "1")
    return lambda calls, **options: soundstage.load(write_har(tmp_path / "shop.har", calls), **options)
