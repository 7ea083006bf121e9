"""The pytest plugin: the `stand_in` fixture, its marker and its settings."""

from __future__ import annotations

import functools
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from soundstage.errors import SoundstageError

if TYPE_CHECKING:
    from soundstage._testing.stand_in import Environment, StandIn

_MARKER = "soundstage(source=None, *, seed=0, vary=False, caller=None, trust_code=False, allow_refusals=False)"
_OPTIONS = ("source", "seed", "vary", "caller", "trust_code", "allow_refusals")
_STAND_IN: pytest.StashKey[StandIn] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("soundstage_source", "the bundle or capture of the stand_in fixture, from the root directory")
    parser.addini("soundstage_trust_code", "run the bundle's Python", type="bool", default=False)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARKER}: chooses the episode of the stand_in fixture")


@pytest.fixture(scope="session")
def _soundstage_environments() -> Callable[[Path, bool], Environment]:
    """Each is opened once in a process."""
    from soundstage._testing.stand_in import open_environment

    return functools.cache(open_environment)


@pytest.fixture
def stand_in(
    request: pytest.FixtureRequest, _soundstage_environments: Callable[[Path, bool], Environment]
) -> Iterator[StandIn]:
    """A fresh episode of a recorded application: at `url`, and in process for httpx and requests."""
    from soundstage._testing.stand_in import StandIn

    try:
        options = _options(request)
        environment = _soundstage_environments(
            request.config.rootpath / str(options.pop("source")), options.pop("trust_code")
        )
        made = request.node.stash[_STAND_IN] = StandIn(environment, **options)
    except SoundstageError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None
    with made:
        yield made
    del request.node.stash[_STAND_IN]
    _fail_on_refusals(made)  # Those in other fixtures' teardown.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A client may swallow a 501, and the test pass for the wrong reason."""
    yield
    if made := item.stash.get(_STAND_IN, None):
        _fail_on_refusals(made)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if (made := item.stash.get(_STAND_IN, None)) and not report.passed:
        refusals = made._take_refusals()  # Also after a skip, so that teardown does not fail for them.
        if report.failed:
            sections = {"refusals": refusals, "calls": made._calls(), "diff": made._changes()}
            report.sections += [(f"Soundstage {name}", text) for name, text in sections.items() if text]
    return report


def _options(request: pytest.FixtureRequest) -> dict[str, Any]:
    """The settings, under the markers from the module's inwards."""
    options = {name: request.config.getini(f"soundstage_{name}") for name in ("source", "trust_code")}
    for marker in reversed(list(request.node.iter_markers("soundstage"))):
        if len(marker.args) > 1 or marker.kwargs.keys() - _OPTIONS:
            raise SoundstageError("The soundstage marker has an unknown argument.", f"Use {_MARKER}.")
        given = dict(zip(_OPTIONS, marker.args, strict=False)) | dict(marker.kwargs)
        options |= {name: value for name, value in given.items() if value is not None}
    if not options["source"]:
        remedy = 'Set soundstage_source in pytest\'s configuration, or add @pytest.mark.soundstage("BUNDLE").'
        raise SoundstageError("The stand_in fixture has no bundle.", remedy)
    return options


def _fail_on_refusals(made: StandIn) -> None:
    if refusals := made._take_refusals():
        pytest.fail(f"The stand-in refused a call.\n{refusals}", pytrace=False)
