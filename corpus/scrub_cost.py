"""What scrubbing a recording costs in agreement. Exits with status 1 if it passes one point on any application.

python corpus/scrub_cost.py [APPLICATION ...]

`raw` is learned with `--no-scrub`, and `default` without it. Both are held to the probes as they were recorded.
`personal` scrubs the probes with the recording, as `scrub --also --personal` does, and does not count for the status.
"""

import sys
import tempfile
from pathlib import Path

import soundstage
from soundstage._captures.scrub.copies import scrub_captures

APPS = Path(__file__).resolve().parent / "apps"
ALLOWED_POINTS = 1.0


def agreement(recording, probe, again, scrub=True):
    return soundstage.compare(soundstage.load(recording, scrub=scrub), probe, again=again)["agree"]


def scrubbed(captures, folder, **options):
    copies = [Path(folder, f"{index}.har") for index in range(len(captures))]
    for path, copy in zip(copies, scrub_captures(captures, **options), strict=True):
        path.write_bytes(copy.content)
    return copies


def measure(name):
    captures = [APPS / name / f"{part}.har.gz" for part in ("train", "probe-a", "probe-b")]
    with tempfile.TemporaryDirectory() as folder:
        return (
            agreement(*captures, scrub=False),
            agreement(*captures),
            agreement(*scrubbed(captures, folder, personal=True)),
        )


def main(names):
    print(f"{'application':20}" + "".join(f"{name:>10}" for name in ("raw", "default", "personal")))
    worst = 0.0
    for name in names or sorted(folder.name for folder in APPS.iterdir() if folder.is_dir()):
        scores = measure(name)
        print(f"{name:20}" + "".join(f"{score:10.1f}" for score in scores), flush=True)
        worst = max(worst, scores[0] - scores[1])
    print(f"Largest cost: {worst:.1f} points.")
    return int(worst > ALLOWED_POINTS)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
