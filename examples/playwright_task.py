"""One task in the application's own interface. Put your browser agent in `act`.

soundstage serve BUNDLE
SOUNDSTAGE_CONTROL_TOKEN=TOKEN python examples/playwright_task.py http://127.0.0.1:18765 TASK_ID
"""

import os
import sys

import httpx
from playwright.sync_api import sync_playwright


def act(page, prompt):
    """Click and type until the task is done, and return the answer if it asks for one. This one only looks."""
    print(prompt, page.locator("body").aria_snapshot(), sep="\n")


server, task = sys.argv[1:]
trainer = httpx.Client(headers={"Authorization": f"Bearer {os.environ['SOUNDSTAGE_CONTROL_TOKEN']}"})
episode = trainer.post(f"{server}/_soundstage/episodes", json={"task": task}).raise_for_status().json()

with sync_playwright() as playwright:
    page = playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM")).new_page()
    page.clock.set_system_time(episode["now"])  # The recording's time, at which its tokens are valid.
    page.goto(episode["start_url"])
    page.wait_for_timeout(1000)  # Not "networkidle": an event stream stays open.
    answer = act(page, episode["prompt"])

score = trainer.post(f"{episode['url']}/_soundstage/score", json={"answer": answer}).json()
print(f"reward {score['reward']}, {score['refusals']} calls refused")
trainer.delete(episode["url"])
