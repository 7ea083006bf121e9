"""A user's suite: two applications' published SDKs, unchanged but for the base URL. `test_sdks` runs it."""

from pathlib import Path

import kinto_http
import pytest
from label_studio_sdk import LabelStudio

CORPUS = Path(__file__).parents[2] / "corpus"


@pytest.mark.soundstage(CORPUS / "further/kinto/train.har.gz")
def test_kinto(stand_in):
    jobs = kinto_http.Client(server_url=f"{stand_in.url}/v1", auth=("ann", "any"), bucket="festival", collection="jobs")
    before = jobs.get_records()
    job = {"title": "Sweep the pier", "venue": "library", "done": False, "priority": 1, "assignee": "rosa"}
    made = jobs.create_record(data=job)["data"]
    jobs.patch_record(id=made["id"], data={"done": True})
    assert jobs.get_record(id=made["id"])["data"].items() >= (job | {"done": True}).items()
    assert len(jobs.get_records()) == len(before) + 1
    jobs.delete_record(id=made["id"])
    assert jobs.get_records() == before


@pytest.mark.soundstage(CORPUS / "apps/label-studio/train.har.gz")
def test_label_studio(stand_in):
    studio = LabelStudio(base_url=stand_in.url, api_key="any")
    task = studio.tasks.create(project=32, data={"text": "The lid arrived cracked."})
    assert studio.tasks.get(task.id).data == {"text": "The lid arrived cracked."}
    studio.projects.update(32, title="Reviews, second round")
    assert studio.projects.get(32).title == "Reviews, second round"
