"""The focused qlog views, through `soundstage.view`."""

import shutil

import pytest
from support.cli import run_cli
from support.wire import RECORDINGS, packet, page, qlog, stream, write_json

import soundstage
from soundstage import SoundstageError

LOSS = RECORDINGS / "qlog/aioquic-1.9.3-loss-server.qlog"
RESPONSE = {"trace_index": 0, "stream_id": "0", "direction": "sent"}


@pytest.fixture(scope="module")
def evidence(tmp_path_factory):
    """One record of a log whose file is gone."""
    path = tmp_path_factory.mktemp("qlog") / "gone.qlog"
    shutil.copy(LOSS, path)
    inspected = soundstage.inspect(path, records=[0])
    path.unlink()
    return inspected


def test_traces_and_streams_give_counts_in_place_of_lists(evidence):
    (trace,) = page(evidence, "qlog", facet="traces")["items"]
    assert (trace["event_count"], trace["stream_count"], trace["loss_declaration_count"]) == (190, 8, 1)
    streams = page(evidence, "qlog", facet="streams", trace_index=0)["items"]
    (response,) = [each for each in streams if (each["stream_id"], each["direction"]) == ("0", "sent")]
    assert (response["unique_bytes"], response["repeated_bytes"], response["range_count"]) == ("32824", "1161", 1)
    assert not any(isinstance(value, list) for row in (trace, *streams) for value in row.values())


def test_a_stream_has_ranges_final_sizes_and_pages_of_contributions(evidence):
    assert page(evidence, "qlog", facet="ranges", **RESPONSE)["items"] == [{"start": "0", "end": "32824"}]
    assert page(evidence, "qlog", facet="final-sizes", **RESPONSE)["items"] == [{"final_size": "32824"}]
    rows, offset = [], 0
    while offset is not None:
        found = page(evidence, "qlog", facet="contributions", offset=offset, limit=7, **RESPONSE)
        rows, offset = rows + found["items"], found["coverage"]["next_offset"]
    assert sum(int(row["length"]) for row in rows) == 32824 + 1161
    assert found["scope"] == "all-recorded-events-before-selection"


def test_losses_and_incomplete_records(evidence, tmp_path):
    (loss,) = page(evidence, "qlog", facet="loss-declarations", trace_index=0)["items"]
    assert (loss["record_ordinal"], loss["packet_number"]["value"], loss["packet_number_space"]) == (
        104,
        "11",
        "application",
    )
    path = write_json(tmp_path / "a", qlog([packet(stream(None))] * 70))
    found = page(path, "qlog", facet="incomplete-records", trace_index=0)
    assert found["items"] == [{"record_ordinal": ordinal} for ordinal in range(64)]


@pytest.mark.parametrize(
    ("members", "blamed"),
    [
        ({"facet": "streams"}, "trace_index"),
        ({"facet": "streams", "trace_index": 1}, "trace_index"),
        ({"facet": "ranges", "trace_index": 0, "stream_id": "0"}, "direction"),
        ({"facet": "ranges", **RESPONSE, "stream_id": "400"}, "stream_id"),
        ({"facet": "traces", "trace_index": 0}, "trace_index"),
    ],
)
def test_selectors_are_never_guessed(evidence, members, blamed):
    with pytest.raises(SoundstageError) as caught:
        page(evidence, "qlog", **members)
    assert caught.value.details["issues"][0]["path"] == ["view", blamed]


def test_views_refuse_the_wrong_format(evidence, labels_har):
    with pytest.raises(SoundstageError, match="not a qlog"):
        page(labels_har, "qlog", facet="traces")
    with pytest.raises(SoundstageError, match="no decoded bodies"):
        page(evidence, "protobuf", collection="bodies")


def test_the_command_prints_a_table():
    assert "32824" in run_cli("view", LOSS, "qlog", "--facet", "streams", "--trace-index", 0).stdout
