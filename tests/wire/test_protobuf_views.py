"""The bodies, frames and fields views, through `soundstage.view`."""

import pytest
from support.wire import RECORDINGS, page

import soundstage
from soundstage import SoundstageError

CAPTURE = RECORDINGS / "grpc/grpc.mitm"


@pytest.fixture(scope="module")
def evidence():
    schema = {"descriptor_set_path": str(RECORDINGS / "grpc/shop.pb"), "message_type": "shop.v1.Item"}
    return soundstage.inspect(
        CAPTURE, records=[3, 0, 1], protobuf={"schema": schema, "body_pointers": ["/response/content"]}
    )


def items(source, collection="fields", **members):
    return page(source, "protobuf", collection=collection, **members)["items"]


def test_bodies_and_frames_follow_the_selected_order(evidence):
    bodies = items(evidence, "bodies")
    assert [(each["record_ordinal"], each["frame_count"]) for each in bodies] == [(3, 1), (0, 1), (1, 3)]
    assert not any("fields" in each for each in bodies)
    assert [each["offset"] for each in items(evidence, "frames", record_ordinals=[1])] == [0, 15, 30]


def test_an_exhausted_page_still_says_that_its_source_is_partial(evidence):
    found = page(evidence, "protobuf", collection="fields", record_ordinals=[3])
    assert (found["items"], found["coverage"]["exhausted"], found["protobuf_coverage"]["status"]) == (
        [],
        True,
        "partial",
    )
    assert any("Compressed" in line for line in found["limitations"])


def test_filters_intersect(evidence):
    assert len(items(evidence, record_ordinals=[1], field_numbers=[3])) == 3
    (found,) = items(evidence, record_ordinals=[1], field_numbers=[3], frame_indices=[2], schema_names=["colour"])
    assert items(evidence, record_ordinals=[1], field_ids=[found["field_id"]]) == [found]
    assert items(evidence, field_numbers=[3], schema_names=["sku"]) == []


@pytest.mark.parametrize("name", ["record_ordinals", "field_numbers", "field_ids", "frame_indices", "schema_names"])
def test_an_empty_filter_selects_nothing(evidence, name):
    assert items(evidence, **{name: []}) == []


def test_large_columns_come_on_request_and_identity_always(evidence):
    assert not any(each.keys() & {"text", "schema_value", "schema_enum_values"} for each in items(evidence))
    (sku,) = items(evidence, record_ordinals=[0], schema_names=["sku"], fields=["schema_value"])
    assert (sku["schema_value"], sku["field_id"], sku["record_ordinal"]) == ("TEA-42", "offset:5", 0)
    assert (sku["pointer"], sku["offset_basis"], sku["body_status"]) == (
        "/response/content",
        "retained-body",
        "complete",
    )
    assert "number" not in sku


def test_pages_join_up(evidence):
    assert items(evidence, limit=5) + items(evidence, offset=5, limit=500) == items(evidence, limit=500)


@pytest.mark.parametrize("members", [{"fields": ["nmber"]}, {"collection": "bodies", "field_numbers": [1]}])
def test_a_filter_that_could_not_work_is_refused(evidence, members):
    with pytest.raises(SoundstageError) as caught:
        items(evidence, **members)
    assert caught.value.code == "invalid_request"


def test_a_capture_is_decoded_for_the_view_and_undecoded_evidence_is_refused():
    assert len(items(CAPTURE, "bodies")) == 12
    with pytest.raises(SoundstageError, match="--record"):
        items(soundstage.inspect(CAPTURE))


def test_previews_and_summaries_give_counts(evidence):
    assert page(evidence, "capture")["records"][2]["protobuf"] == {"bodies": 1, "frames": 3, "fields": 15}
    assert page(evidence, "summary")["protobuf"]["frames"] == 5
