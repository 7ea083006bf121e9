"""Copy recorded applications into the corpus.

    python corpus/add.py FOLDER GROUP

FOLDER holds train.har, probe-a.har, probe-b.har and about.json, or several such folders.
"""

import argparse
import gzip
import json
import re
import sys
from pathlib import Path

FURTHER = Path(__file__).resolve().parent / "further"
RECORDINGS = ("train.har", "probe-a.har", "probe-b.har")
FACTS = ("version", "licence", "api_style", "train_producer", "origin", "tasks")

# What must not be published. A session cookie of a throwaway installation opens nothing, and may stay.
UNFIT = {
    "a local path": r"(?<![\w.:/-])\\*/(?:work|home|root|Users|tmp)\\*/[\w.@-]+",
    "a signed token": r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{16,}",
    "a private key": r"-----BEGIN [A-Z ]*PRIVATE KEY-----",
    "a service's key": r"\b(?:AKIA[0-9A-Z]{16}|gh[pousr]_\w{36}|xox[abp]-[\w-]{20,}|sk_live_\w{20,})",
}


def prepared(folder, group, replacements):
    """The text of each file to write."""
    about = json.loads((folder / "about.json").read_text("utf-8"))
    facts = {"group": group} | {name: about[name] for name in FACTS if name in about}
    texts = {name: (folder / name).read_text("utf-8-sig") for name in RECORDINGS}
    texts["about.json"] = json.dumps(facts, indent=1, ensure_ascii=False) + "\n"
    for old, new in replacements:
        texts = {name: text.replace(old, new) for name, text in texts.items()}
    return texts


def objections(texts, allowed):
    for name, text in texts.items():
        for what, pattern in UNFIT.items():
            found = sorted({match for match in re.findall(pattern, text) if match not in allowed})
            yield from (f"{name} holds {what}: {match[:60]}" for match in found[:5])


def write(texts, target):
    target.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        if name in RECORDINGS:  # Without a time in the header, the same recording always gives the same file.
            (target / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        else:
            (target / name).write_text(text, "utf-8")


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("group", help="the table gives a mean for each group")
    parser.add_argument("--replace", nargs=2, action="append", default=[], metavar=("OLD", "NEW"), help="in every file")
    parser.add_argument("--allow", action="append", default=[], metavar="TEXT", help="a finding that is harmless")
    parser.add_argument("--into", type=Path, default=FURTHER, help=argparse.SUPPRESS)
    arguments = parser.parse_args(argv)
    found = [*arguments.folder.glob("train.har"), *sorted(arguments.folder.glob("*/train.har"))]
    if not found:
        parser.error(f"there is no train.har in {arguments.folder} or its folders")
    status = 0
    for folder in (path.resolve().parent for path in found):
        try:
            texts = prepared(folder, arguments.group, arguments.replace)
            problems = list(objections(texts, arguments.allow))
        except (OSError, ValueError) as error:
            problems = [str(error)]
        if problems:
            print(f"{folder.name} was not added (see --replace and --allow):", *problems, sep="\n  ", file=sys.stderr)
            status = 1
        else:
            write(texts, arguments.into / folder.name)
            print(f"added {folder.name}")
    return status


if __name__ == "__main__":
    sys.exit(main())
