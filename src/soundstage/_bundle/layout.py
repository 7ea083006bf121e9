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
    app/                          the author's Python, once `refine` has prepared the bundle
    start.json, tools.json        the app's starting state and schemas, as `check` computed them from the recordings
    recordings/                   every call made to a live instance, a file for each run
    tasks.jsonl                   only with --tasks
    package/                      the Soundstage that built it
    Dockerfile, env.toml
"""

FORMAT = "soundstage-bundle"
# A bundle with an app has version 2, so that no older Soundstage serves its draft in its place.
FORMAT_VERSION, APP_VERSION = 1, 2

ENVS = "envs"
INDEX = "soundstage.json"
MODEL = "model.json"
LEARNED = "learned.json"
MANIFEST = "manifest.json"
TASKS = "tasks.jsonl"
PACKAGE = "package"
RUNS = "recordings"
# Says that the starting state is the one that the survey found, which is not the one that the recording began in.
SURVEY_IS_START = f"{RUNS}/survey-is-the-start"
APP, START, TOOLS = "app", "start.json", "tools.json"


def recording_name(index: int) -> str:
    return f"evidence-{index + 1}.json" if index else "evidence.json"
