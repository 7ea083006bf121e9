"""A user's suite: two applications' published SDKs, unchanged but for the base URL. `test_sdks` runs it."""

from pathlib import Path

import kinto_http
import pytest
from label_studio_sdk import LabelStudio

CORPUS = Path(__file__).parents[2] / "corpus"


@pytest.mark.soundstage(CORPUS.with_name("environments") / "kinto", trust_code=True)
def test_kinto(stand_in):
    url = f"{stand_in.url}/v1"
    plants = kinto_http.Client(server_url=url, auth=("mara", "any"), bucket="garden", collection="plants")
    before, plant = plants.get_records(), {"name": "Lovage", "kind": "herb", "days": 90}
    made = plants.create_record(data=plant)["data"]
    plants.patch_record(id=made["id"], data={"days": 95})
    assert plants.get_record(id=made["id"])["data"].items() >= (plant | {"days": 95}).items()
    assert len(plants.get_records()) == len(before) + 1 > 25  # More than a page.
    plants.delete_record(id=made["id"])
    assert plants.get_records() == before


@pytest.mark.soundstage(CORPUS / "apps/label-studio/train.har.gz")
def test_label_studio(stand_in):
    studio = LabelStudio(base_url=stand_in.url, api_key="any")
    task = studio.tasks.create(project=32, data={"text": "The lid arrived cracked."})
    assert studio.tasks.get(task.id).data == {"text": "The lid arrived cracked."}
    studio.projects.update(32, title="Reviews, second round")
    assert studio.projects.get(32).title == "Reviews, second round"
