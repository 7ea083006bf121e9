"""Record a real application's interface, make a bundle of it, and click through tasks on both. See README.md."""

import argparse
import importlib
import json
import secrets
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import browsing
import httpx
import instances

import soundstage

HERE = Path(__file__).resolve().parent


def run_soundstage(*arguments):
    subprocess.run([*browsing.SOUNDSTAGE, *arguments], check=True)


class Steps:
    def __init__(self, name: str, folder: Path, port: int, only: list[str]):
        self.name, self.folder, self.port, self.bundle = name, folder, port, folder / "bundle"
        self.instance, self.clicks = (importlib.import_module(f"{name}.{each}") for each in ("instance", "clicks"))
        self.url = f"http://127.0.0.1:{port}"
        self.tasks = [each for each in self.clicks.TASKS if not only or each.__name__ in only]

    def reset(self):
        instances.reset(self.instance, self.folder, self.port)

    def stop(self):
        instances.stop(self.folder, self.port)

    def record(self):
        self.reset()
        scenario = importlib.import_module(f"{self.name}.scenario").scenario
        browsing.record(scenario, self.url + self.instance.START, self.folder)

    def build(self):
        capture = self.folder / "app.har"
        reset = shlex.join([sys.executable, __file__, self.name, str(self.folder), "reset", f"--port={self.port}"])
        shutil.rmtree(self.bundle, ignore_errors=True)
        run_soundstage("build", capture, self.bundle, "--name", self.name)
        live = ["--live", self.url, "--credentials", capture, "--reset", reset, *self.instance.LIVE_OPTIONS]
        run_soundstage("refine", self.bundle, *live)
        if reads := getattr(self.instance, "READS", []):
            subprocess.run([*browsing.SOUNDSTAGE, "send", "--fresh", *reads], cwd=self.bundle, check=True)

    def install(self):
        """Put the app in the bundle, and prove its tasks."""
        home = self.bundle / "envs" / self.name
        shutil.copytree(HERE / self.name / "app", home / "app", dirs_exist_ok=True)
        run_soundstage("tasks", self.bundle, "--trust-code", "-n", "5", "-o", home / "tasks.jsonl", *self._kinds())

    def real(self):
        """Notes the real pages' own errors, which `play` then allows."""
        with browsing.chromium() as browser:
            for task in self.tasks:
                self.reset()
                seen = self._click(browser, task, self.url + self.instance.START, None, "real")
                (self.folder / f"{task.__name__}.real.json").write_text(json.dumps(seen.page_errors))
                print(task.__name__, f"{len(seen.calls)} calls", seen.answer, seen.page_errors, seen.failure)

    def play(self):
        port, token, log = browsing.free_port(), secrets.token_hex(16), self.folder / "refusals.jsonl"
        log.unlink(missing_ok=True)
        stage = soundstage.load(self.bundle)
        ids = {each.family: each.id for each in stage.load_tasks(self.bundle / "envs" / self.name / "tasks.jsonl")}
        serve = ["serve", self.bundle, f"--port={port}", "--control-token", token, "--log-refusals", log]
        trainer = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {token}"})
        with browsing.running([*browsing.SOUNDSTAGE, *serve]), browsing.chromium() as browser:
            instances.wait_for(lambda: instances.listens(port), 60)
            results = [self._play(browser, trainer, task, ids[task.__name__]) for task in self.tasks]
        passed, calls, refused, errors = map(sum, zip(*results, strict=True))
        print(f"{passed:g} of {len(results)} tasks passed; {refused} of {calls} calls refused; {errors} page errors")
        if passed < len(results) or errors or refused > 0.02 * calls:
            sys.exit(1)

    def rollouts(self):
        """Show the real application what the last `play` was refused."""
        run_soundstage("refine", self.bundle, "--rollouts", self.folder / "refusals.jsonl")

    def _play(self, browser, trainer, task, task_id):
        episode = trainer.post("/_soundstage/episodes", json={"task": task_id}).raise_for_status().json()
        seen = self._click(browser, task, episode["start_url"], episode["now"], "stand-in")
        score = trainer.post(f"{episode['url']}/_soundstage/score", json={"answer": seen.answer}).json()
        known = self.folder / f"{task.__name__}.real.json"
        errors = [each for each in seen.page_errors if not known.exists() or each not in json.loads(known.read_text())]
        failed = [check["reason"] for check in score["checks"] if not check["passed"]]
        print(f"{task.__name__}: reward {score['reward']}, {len(seen.refused)} of {len(seen.calls)} calls refused")
        crashes = [f"{status} {line}" for status, line in seen.calls if status == 500]
        for line in filter(None, [*dict.fromkeys([*seen.refused, *crashes, *errors]), seen.failure, *failed]):
            print(f"  {line[:300]}")
        return score["reward"], len(seen.calls), len(seen.refused), len(errors)

    def _click(self, browser, task, url, now, side):
        screenshot = self.folder / f"{task.__name__}.{side}.png"
        return browsing.click_through(browser, url, now, [self.clicks.begin, task], screenshot)

    def _kinds(self):
        return [f"--kind={each.__name__}" for each in self.clicks.TASKS]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=[each.parent.name for each in HERE.glob("*/instance.py")])
    parser.add_argument("folder", type=Path, help="for the installation, the recording and the bundle")
    parser.add_argument("steps", nargs="+", choices=[each for each in vars(Steps) if each[0] != "_"])
    parser.add_argument("--port", type=int, default=18900, help="the real application's")
    parser.add_argument("--only", action="append", default=[], metavar="TASK")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    steps = Steps(arguments.name, arguments.folder.resolve(), arguments.port, arguments.only)
    for step in arguments.steps:
        getattr(steps, step)()
