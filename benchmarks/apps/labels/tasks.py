"""A question, and a change of three writes. Neither is about the repository that the benchmarks fill."""

from soundstage import Ask, family

REPOS = (("fernway", "route-api"), ("atelier-lune", "handbook"))


def labels(store):
    return ((owner, repo, each) for owner, repo in REPOS for each in store.find("label", repo=f"{owner}/{repo}"))


def named(tools, owner, repo, name):
    return next(each for each in tools.list_labels(owner=owner, repo=repo) if each["name"] == name)


@family
def colour_of_label(store, random):
    for owner, repo, label in labels(store):

        def solve(tools, owner=owner, repo=repo, name=label["name"]):
            return named(tools, owner, repo, name)["color"]

        yield Ask(f"What is the colour code of the label “{label['name']}” in {owner}/{repo}?", solve)


@family
def split_label(store, random):
    for owner, repo, label in labels(store):

        def solve(tools, owner=owner, repo=repo, name=label["name"]):
            old = named(tools, owner, repo, name)
            tools.edit_label(owner=owner, repo=repo, id=old["id"], name=f"{name} (old)")
            for size in ("small", "large"):
                tools.create_label(owner=owner, repo=repo, name=f"{name} {size}", color=old["color"])

        name = label["name"]
        yield Ask(
            f"In {owner}/{repo}, rename the label “{name}” to “{name} (old)”. "
            f"Add “{name} small” and “{name} large” in its colour.",
            solve,
        )
