import pytest
from support.har import write_har

import soundstage


@pytest.fixture(scope="module")
def learn(tmp_path_factory):
    """Calls to a stage. A fault in one of the learner's passes is raised, and does not just withhold an operation."""
    path = tmp_path_factory.mktemp("mechanisms") / "calls.har"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOUNDSTAGE_DEBUG", "1")
        yield lambda calls: soundstage.load(write_har(path, calls))
