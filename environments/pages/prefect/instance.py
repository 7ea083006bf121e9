"""Prefect, with the pipelines of an invented ferry company."""

import httpx

PACKAGE = "prefect==3.9.8"
START = "/"
# Reads that the survey would take for writes.
LIVE_OPTIONS = [f"--read={each}" for each in ("/ui-settings", "*/history", "*/lateness", "*/next-runs")]

VARIABLES = {"harbour": "Oban", "max_passengers": 240, "routes": ["Mull", "Coll", "Tiree"], "winter_timetable": False}
VARIABLES |= {"fuel_supplier": "Westmoor Oil", "legacy_fare_table": "fares_2019", "refund_days": 14}
LIMITS = {"ticket-database": 4, "weather-service": 2, "mail-gateway": 10}
FLOWS = {"import-bookings": ["hourly", "backfill"], "send-delay-notices": ["on-demand"], "settle-fares": ["nightly"]}
STATES = ["COMPLETED", "FAILED", "COMPLETED", "CANCELLED"]
RUNS = ["amber-gull", "brisk-otter", "calm-seal", "dusky-tern", "eager-puffin", "fair-heron", "grey-skua", "hardy-auk"]


def command(folder, port):
    settings = {"PREFECT_HOME": str(folder / "data"), "PREFECT_API_URL": f"http://127.0.0.1:{port}/api"}
    settings |= {"PREFECT_SERVER_ANALYTICS_ENABLED": "false", "DO_NOT_TRACK": "1"}
    settings |= {"PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false"}
    settings |= {"PREFECT_UI_STATIC_DIRECTORY": str(folder / "interface")}
    # With no services, nothing changes but by a call.
    options = ["--host", "127.0.0.1", "--port", str(port), "--no-services", "--analytics-off"]
    return [folder / "env/bin/prefect", "server", "start", *options], settings


def seed(url, folder):
    api = httpx.Client(base_url=f"{url}/api", timeout=60)

    def post(path, **body):
        return api.post(path, json=body).raise_for_status().json()

    for at, (name, value) in enumerate(VARIABLES.items()):
        post("/variables/", name=name, value=value, tags=[["sailing"], ["finance"], []][at % 3])
    for name, limit in LIMITS.items():
        post("/v2/concurrency_limits/", name=name, limit=limit)
    for name in ("mainland", "islands"):
        post("/work_pools/", name=name, type="process", description=f"Workers on the {name}")
    deployments = []
    for flow, names in FLOWS.items():
        flow_id = post("/flows/", name=flow)["id"]
        for name in names:
            pool, tag = [("mainland", "tickets"), ("islands", "operations")][len(deployments) % 2]
            deployments.append(post("/deployments/", name=name, flow_id=flow_id, work_pool_name=pool, tags=[tag]))
    for at, name in enumerate(RUNS):
        run = post(f"/deployments/{deployments[at % 4]['id']}/create_flow_run", name=name)
        for state in ("RUNNING", STATES[(at + at // 4) % 4]):
            post(f"/flow_runs/{run['id']}/set_state", state={"type": state}, force=True)
