"""Label Studio, with the feedback of an invented bicycle hire firm."""

import httpx

PACKAGE = "label-studio==1.23.2"
START = "/user/login/"
LIVE_OPTIONS = ["--read=/api/tasks/*"]
# The interface lists tasks only after it has saved a tab, so the survey finds none.
READS = [*(f"GET /api/tasks/{number}" for number in range(1, 13)), "GET /api/dm/actions?project=1"]
EMAIL, PASSWORD, TOKEN = "editor@example.test", "example-password", "example-seeding-token"

PROJECTS = {
    "Rider reviews": ["Positive", "Neutral", "Negative"],
    "Repair requests": ["Brakes", "Tyres", "Lights"],
    "Old survey": ["Keep", "Drop"],
}
TEXTS = {
    "Rider reviews": [
        "Smooth ride along the canal",
        "The saddle was soaked",
        "It got me to work",
        "Staff lent me a helmet",
        "Charged twice for one trip",
        "Test entry, please ignore",
    ],
    "Repair requests": ["Squeals when stopping", "Flat after a mile", "Rear lamp flickers", "Lever feels loose"],
    "Old survey": ["More docks by the park", "Longer opening hours"],
}


def command(folder, port):
    settings = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": ""}
    settings |= {"FRONTEND_SENTRY_DSN": "", "SECRET_KEY": "example-secret-key"}
    settings |= dict.fromkeys(["LABEL_STUDIO_BASE_DATA_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"], str(folder / "data"))
    settings |= {"XDG_CACHE_HOME": str(folder / "cache")}
    account = ["--username", EMAIL, "--password", PASSWORD, "--user-token", TOKEN, "--enable-legacy-api-token"]
    address = ["--no-browser", "--internal-host", "127.0.0.1", "--port", str(port)]
    return [folder / "env/bin/label-studio", "start", *address, *account], settings


def seed(url, folder):
    api = httpx.Client(base_url=f"{url}/api", headers={"Authorization": f"Token {TOKEN}"}, timeout=120)

    def post(path, body):
        return api.post(path, json=body).raise_for_status().json()

    for title, choices in PROJECTS.items():
        listed = "".join(f'<Choice value="{each}"/>' for each in choices)
        config = f'<View><Text name="text" value="$text"/><Choices name="label" toName="text">{listed}</Choices></View>'
        project = post("/projects/", {"title": title, "label_config": config})["id"]
        rows = [{"text": text} for text in TEXTS[title]]
        tasks = post(f"/projects/{project}/import?return_task_ids=true", rows)["task_ids"]
        result = {"from_name": "label", "to_name": "text", "type": "choices", "value": {"choices": choices[:1]}}
        post(f"/tasks/{tasks[0]}/annotations/", {"result": [result]})
