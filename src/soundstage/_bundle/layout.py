"""Where each file of a bundle is. The outer shape is AgentEnv's; `envs/NAME` alone is enough to serve.

README.md
tasks/smoke.json                  AgentEnv's steps: deploy, then verify
artifacts/check_NAME/verify.py
envs/NAME/                        Docker's build context
    soundstage.json               the format version, and the size and hash of each file that must not change
    model.json                    what was learned; people may edit it
    learned.json                  the model before any edit, which `check` compares it with
    evidence.json                 the recording; later ones are evidence-2.json, ...
    manifest.json
    tasks.jsonl                   only with --tasks
    package/                      the Soundstage that built it
    Dockerfile, env.toml
"""

FORMAT = "soundstage-bundle"
FORMAT_VERSION = 1

ENVS = "envs"
INDEX = "soundstage.json"
MODEL = "model.json"
LEARNED = "learned.json"
MANIFEST = "manifest.json"
TASKS = "tasks.jsonl"
PACKAGE = "package"


def recording_name(index: int) -> str:
    return f"evidence-{index + 1}.json" if index else "evidence.json"
