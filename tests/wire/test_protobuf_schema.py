"""Interpretation with a descriptor set, checked against real gRPC traffic and the protobuf library."""

import hashlib
import json
import random

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.cli import run_cli
from support.wire import RECORDINGS, field, result, write_body

from soundstage import SoundstageError

GRPC = RECORDINGS / "grpc"
SHOP = GRPC / "shop.pb"
EXPECTED = json.loads((GRPC / "expected.json").read_text())
TREE = """file { name: "tree.proto" package: "t"
  message_type { name: "Node"
    field { name: "child" number: 1 type: TYPE_MESSAGE type_name: ".t.Node" label: LABEL_OPTIONAL }
    field { name: "old" number: 2 type: TYPE_GROUP type_name: ".t.Node.Old" label: LABEL_OPTIONAL }
    field { name: "modes" number: 3 type: TYPE_ENUM type_name: ".t.Mode" label: LABEL_REPEATED }
    nested_type { name: "Old" field { name: "count" number: 1 type: TYPE_SINT32 label: LABEL_REQUIRED } }
    extension_range { start: 100 end: 200 } }
  enum_type { name: "Mode" options { allow_alias: true }
    value { name: "OFF" number: 0 } value { name: "ON" number: 1 } value { name: "ENABLED" number: 1 } } }"""


def schema(message_type, path=SHOP):
    return {"schema": {"descriptor_set_path": str(path), "message_type": message_type}}


@pytest.fixture
def fields(tmp_path):
    def decode(content, message_type="shop.v1.Item", path=SHOP):
        found = result(write_body(tmp_path / "a", content), records=[0], protobuf=schema(message_type, path))
        return found["records"][0]["protobuf"][0]["fields"]

    return decode


@pytest.fixture
def tree(tmp_path):
    path = tmp_path / "tree.pb"
    path.write_bytes(text_format.Parse(TREE, descriptor_pb2.FileDescriptorSet()).SerializeToString())
    return path


def values(fields, parent=None):
    """Each name's values in order, as text or as the same again for a message."""
    found = {}
    for each in (each for each in fields if each["parent_field_id"] == parent):
        value = each["schema_value"] if "schema_value" in each else values(fields, each["field_id"])
        packed = (
            each["wire_type"] == "len" and each["schema_type"] not in ("string", "bytes") and isinstance(value, str)
        )
        found.setdefault(each["schema_name"], []).extend(json.loads(value) if packed else [value])
    return found


def in_our_spelling(value):
    """The protobuf JSON mapping, as `values` would give it."""
    known = {
        "colour": lambda name: ["COLOUR_UNSPECIFIED", "RED", "GREEN", "BLUE"].index(name),
        "bins": lambda bins: [{"key": key, "value": count} for key, count in bins.items()],
        "updated": {"2023-11-14T22:13:20.000000005Z": {"seconds": 1700000000, "nanos": 5}}.get,
    }
    if not isinstance(value, dict):
        return value if isinstance(value, str) else json.dumps(value)
    plain = {name: known[name](each) if name in known else each for name, each in value.items()}
    return {
        name: list(map(in_our_spelling, each if isinstance(each, list) else [each])) for name, each in plain.items()
    }


@pytest.mark.parametrize("name", ["grpc", "grpcweb"])
@pytest.mark.parametrize("side", ["request", "response"])
@pytest.mark.parametrize("ordinal", range(6))
def test_real_traffic_gives_the_values_that_were_sent(name, side, ordinal):
    expected = EXPECTED[name][ordinal][side]
    message_type = next((each["type"] for each in expected["frames"] if "type" in each), "shop.v1.Item")
    choices = schema(message_type) | {"body_pointers": [f"/{side}/content"]}
    (record,) = result(GRPC / f"{name}.mitm", records=[ordinal], protobuf=choices)["records"]
    if (name, side) == ("grpcweb", "response") and ordinal in (2, 5):
        assert "protobuf" not in record  # Its trailers hold a cookie.
        return
    (body,) = record["protobuf"]
    assert body["body_sha256"] == expected["body_sha256"]
    assert body["schema"]["descriptor_set_sha256"] == hashlib.sha256(SHOP.read_bytes()).hexdigest()
    for frame, sent in zip(body["frames"], expected["frames"], strict=True):
        assert (frame["offset"], frame["bytes"], frame["compressed"]) == (
            sent["offset"],
            sent["length"],
            sent["flag"] == 1,
        )
        found = values([each for each in body["fields"] if each["frame_index"] == frame["index"]])
        assert found == (in_our_spelling(sent["value"]) if sent["flag"] == 0 else {})


def item_class():
    pool = descriptor_pool.DescriptorPool()
    for file in descriptor_pb2.FileDescriptorSet.FromString(SHOP.read_bytes()).file:
        pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("shop.v1.Item"))


def signed(bits):
    return st.integers(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1).filter(bool)


ITEMS = {
    "title": st.text(min_size=1),
    "ratings": st.lists(signed(32), min_size=1, max_size=4),
    "deltas": st.lists(signed(32), min_size=1, max_size=4),
    "unpacked": st.lists(signed(32), min_size=1, max_size=4),
    "balance": signed(32),
    "big": st.integers(1, 2**64 - 1),
    "price": st.floats(allow_nan=False).filter(bool),
    "weight": st.floats(width=32, allow_nan=False).filter(bool),
    "crc": st.integers(1, 2**32 - 1),
    "drift": signed(64),
}


@settings(max_examples=60, suppress_health_check=list(HealthCheck))
@given(st.fixed_dictionaries(ITEMS))
def test_what_the_library_writes_is_read_back_exactly(fields, item):
    found = values(fields(item_class()(**item).SerializeToString()))
    for name, value in item.items():
        sent = value if isinstance(value, list) else [value]
        assert list(map(type(sent[0]), found[name])) == sent


def test_disagreements_stay_local_and_explicit(fields):
    content = field(1, 7) + field(99, 1) + field(4, b"\x08\x01\x00") + field(2, b"\xff") + field(5, b"\x80")
    found = fields(content + field(2, "\ufeffok".encode()))
    assert [each["schema_status"] for each in found] == [
        *("wire-type-mismatch", "unknown-field", "invalid-message", "decoded"),
        *("invalid-message", "invalid-message", "decoded"),
    ]
    assert (found[0]["value"], found[2]["schema_error"]["offset"], found[-1]["schema_value"]) == ("7", 9, "\ufeffok")


def test_a_schema_that_meets_no_protobuf_says_so(labels_har):
    (record,) = result(labels_har, records=[0], protobuf=schema("shop.v1.Item"))["records"]
    assert "schema was not used" in record["limitations"][0]


def test_groups_aliases_and_extensions(fields, tree):
    old, count, modes, extension = fields(
        b"\x13\x08\x03\x14" + field(3, b"\x01\x07\x01") + field(100, 1), "t.Node", tree
    )
    assert (count["parent_field_id"], count["schema_value"]) == (old["field_id"], "-2")
    assert modes["schema_enum_values"] == [{"number": "1", "names": ["ON", "ENABLED"]}, {"number": "7", "names": []}]
    assert extension["schema_status"] == "unsupported"


def test_a_recursive_type_stops_at_the_nesting_limit(fields, tree):
    content = b""
    for _ in range(64):
        content = field(1, content)
    assert len(fields(content, "t.Node", tree)) == 64
    with pytest.raises(SoundstageError, match="deeper than 64"):
        fields(field(1, content), "t.Node", tree)


def test_files_may_come_in_any_order_or_twice(fields, tmp_path):
    files = descriptor_pb2.FileDescriptorSet.FromString(SHOP.read_bytes()).file
    (tmp_path / "b.pb").write_bytes(descriptor_pb2.FileDescriptorSet(file=[*files][::-1] * 2).SerializeToString())
    assert fields(field(1, b"a"), ".shop.v1.Item", tmp_path / "b.pb")[0]["schema_name"] == "sku"


@pytest.mark.parametrize(
    ("name", "message_type", "said"),
    [
        ("shop-missing-import.pb", "shop.v1.Item", "lacks 'google/protobuf/timestamp.proto'"),
        ("shop.proto", "shop.v1.Item", "not a compiled FileDescriptorSet"),
        ("absent.pb", "shop.v1.Item", "no file"),
        ("shop.pb", "Item", r"Did you mean shop\.v1\.Item"),
        ("shop.pb", "shop.v1.Colour", "no message type"),
        ("shop.pb", "shop\ud800", "no message type"),
    ],
)
def test_an_unusable_schema_is_refused_with_the_cause(fields, name, message_type, said):
    with pytest.raises(SoundstageError, match=said) as caught:
        fields(b"\x08\x01", message_type, GRPC / name)
    assert caught.value.details["issues"][0]["path"][:2] == ["protobuf", "schema"]


def test_a_damaged_descriptor_set_gives_a_result_or_a_refusal(fields, tmp_path):
    rng, outcomes = random.Random(4), set()
    content = bytes.fromhex(EXPECTED["grpc"][0]["response"]["frames"][0]["hex"])
    for _ in range(300):
        damaged = bytearray(SHOP.read_bytes())
        damaged[rng.randrange(len(damaged))] = rng.randrange(256)
        (tmp_path / "b.pb").write_bytes(damaged)
        try:
            outcomes.add(fields(content, path=tmp_path / "b.pb")[0]["field_id"])
        except SoundstageError as error:
            outcomes.add(error.code)
    assert outcomes == {"offset:0", "invalid_request"}


def test_from_the_command_line_to_a_page_of_values(tmp_path):
    saved = tmp_path / "evidence.json"
    flags = (
        "--protobuf-schema",
        SHOP,
        "--protobuf-message",
        "shop.v1.StockEvent",
        "--protobuf-body-pointer",
        "/response/content",
    )
    ran = run_cli(
        "inspect",
        GRPC / "grpc.mitm",
        "--record",
        1,
        *flags,
        "--detail",
        "summary",
        "--evidence_output",
        saved,
        "--json",
    )
    assert ran.json["normalized_result"]["protobuf_coverage"]["status"] == "complete"
    table = run_cli(
        "view", saved, "protobuf", "--collection", "fields", "--schema-name", "change", "--field", "schema_value"
    )
    assert "-1099511627776" in table.stdout
