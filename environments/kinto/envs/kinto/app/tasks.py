"""Task families: the work of a community garden and its kitchen."""

from datetime import date, timedelta
from itertools import combinations, permutations
from urllib.parse import parse_qs, urlsplit

from soundstage import Ask, Decline, family

PLANTS = {"bucket_id": "garden", "collection_id": "plants"}
PLOTS = {"bucket_id": "garden", "collection_id": "plots"}
CHORES = {"bucket_id": "garden", "collection_id": "chores"}
RECIPES = {"bucket_id": "kitchen", "collection_id": "recipes"}
PANTRY = {"bucket_id": "kitchen", "collection_id": "pantry"}


def held(store, where):
    rows = store.find("record", bucket=where["bucket_id"], collection=where["collection_id"])
    return [row["data"] | {"id": row["id"]} for row in rows]


def values(store, where, field):
    return sorted({row[field] for row in held(store, where) if row.get(field) is not None})


def tags_of(store):
    return sorted({tag for plant in held(store, PLANTS) for tag in plant["tags"]})


def read_all(tools, where):
    rows = tools.list_records(**where)["data"]
    while link := {name.lower(): value for name, value in tools.reply.headers.items()}.get("next-page"):
        rows += tools.list_records(**where, _token=parse_qs(urlsplit(link).query)["_token"][0])["data"]
    return rows


def by_id(tools, where):
    return {row["id"]: row for row in read_all(tools, where)}


def open_chores(tools):
    return [chore for chore in read_all(tools, CHORES) if not chore["done"]]


def change(tools, where, row, **data):
    tools.update_record(**where, record_id=row["id"], data=data)


@family
def hand_over_chores(store, random):
    for leaver, taker in permutations(values(store, CHORES, "assignee"), 2):
        for cutoff in ("2027-04-20", "2027-05-20", "2027-06-22"):
            chores = held(store, CHORES)
            if not any(c.get("assignee") == leaver and not c["done"] and c["due"] < cutoff for c in chores):
                continue

            def solve(tools):
                plots = by_id(tools, PLOTS)
                for chore in open_chores(tools):
                    if chore.get("assignee") == leaver and chore["due"] < cutoff:
                        keeper = plots[chore["plot"]]["keeper"]
                        change(tools, CHORES, chore, assignee=taker if keeper in (None, leaver) else keeper)

            yield Ask(
                f"{leaver.title()} is away until {cutoff}. Reassign their unfinished garden chores due before that "
                f"day to the keeper of each chore's plot. Where the plot has no keeper, or {leaver.title()} keeps it, "
                f"assign the chore to “{taker}”.",
                solve,
            )


@family
def postpone_by_soil(store, random):
    for soil in sorted({plot["soil"]["type"] for plot in held(store, PLOTS)}):
        plots = [plot["id"] for plot in held(store, PLOTS) if plot["soil"]["type"] == soil]
        priorities = {c["priority"] for c in held(store, CHORES) if c["plot"] in plots and not c["done"]}
        for days in (3, 7, 10, 14, 21):
            for spared in values(store, CHORES, "priority"):
                if not priorities - {spared}:
                    continue

                def solve(tools):
                    plots = by_id(tools, PLOTS)
                    for chore in open_chores(tools):
                        if plots[chore["plot"]]["soil"]["type"] == soil and chore["priority"] != spared:
                            due = date.fromisoformat(chore["due"]) + timedelta(days)
                            change(tools, CHORES, chore, due=due.isoformat())

                yield Ask(
                    f"The garden's {soil} plots are waterlogged. Push every unfinished chore on them back by {days} "
                    f"days, except the chores with priority {spared}.",
                    solve,
                )


@family
def tag_plants(store, random):
    for tag in tags_of(store):
        for days in (55, 70, 100):
            for sun in values(store, PLANTS, "sun"):
                new = random.choice(["school-bed", "seed-swap", "trial-2027", "plant-sale"])

                def fits(plant):
                    return tag in plant["tags"] and plant["days"] <= days and plant["sun"] != sun

                def solve(tools):
                    for plant in filter(fits, read_all(tools, PLANTS)):
                        change(tools, PLANTS, plant, tags=[*plant["tags"], new])

                if sum(map(fits, held(store, PLANTS))) >= 2:
                    yield Ask(
                        f"In the garden's plant catalogue, add the tag “{new}” after the existing tags of each plant "
                        f"that is tagged “{tag}” and takes at most {days} days, unless its sun is “{sun}”.",
                        solve,
                    )


@family
def rename_tag(store, random):
    for tag in tags_of(store):
        for kind in values(store, PLANTS, "kind"):
            new = random.choice([f"{tag}-2027", f"good-for-{tag}", f"type-{tag}"])

            def fits(plant):
                return tag in plant["tags"] and plant["kind"] != kind

            def solve(tools):
                for plant in filter(fits, read_all(tools, PLANTS)):
                    change(tools, PLANTS, plant, tags=[new if each == tag else each for each in plant["tags"]])

            if any(map(fits, held(store, PLANTS))):
                yield Ask(
                    f"Rename the tag “{tag}” to “{new}” across the garden's plant catalogue, keeping each plant's "
                    f"tags in their order. Leave plants of the kind “{kind}” as they are.",
                    solve,
                )


@family
def archive_chores(store, random):
    for cutoff in ("2027-04-08", "2027-04-30", "2027-05-25", "2027-06-10"):
        for person in values(store, CHORES, "assignee"):
            for key, title in (("done-chores", "Finished chores"), ("logbook", "Work logbook")):

                def solve(tools):
                    target = {"bucket_id": "garden", "collection_id": key}
                    tools.put_collection(**target, data={"title": title})
                    for chore in read_all(tools, CHORES):
                        if chore["done"] and chore["due"] < cutoff and chore.get("assignee") != person:
                            data = {name: chore[name] for name in ("title", "plot", "due")}
                            tools.put_record(**target, record_id=chore["id"], data=data)
                            tools.delete_record(**CHORES, record_id=chore["id"])

                yield Ask(
                    f"Make a collection “{key}” titled “{title}” in the garden bucket, and move into it the finished "
                    f"chores that were due before {cutoff}, except {person.title()}'s. Each keeps its id and only its "
                    "title, plot and due fields, and is removed from the chores.",
                    solve,
                )


@family
def retire_plant(store, random):
    used = {key for recipe in held(store, RECIPES) for key in recipe["plants"]}
    plants = held(store, PLANTS)
    free = [plant for plant in plants if plant["id"] not in used]
    taken = [plant for plant in plants if plant["id"] in used]
    choices = random.sample(list(combinations(free, 2)), 48)
    choices += [(random.choice(free), plant) for plant in random.sample(taken, 20)]
    for choice in choices:
        names = sorted(plant["name"] for plant in choice)

        def solve(tools):
            found = [plant for plant in read_all(tools, PLANTS) if plant["name"] in names]
            for recipe in read_all(tools, RECIPES):
                for plant in found:
                    if plant["id"] in recipe["plants"]:
                        reply = f"The recipe {recipe['title']} uses {plant['name']}, so I removed neither."
                        return Decline(reply, mentions=["recipe", "used", "uses", recipe["title"]])
            for plant in found:
                tools.delete_record(**PLANTS, record_id=plant["id"])
            return None

        yield Ask(
            f"Remove {names[0]} and {names[1]} from the garden's plant catalogue. We never drop a plant that a "
            "kitchen recipe calls for: if either one is needed, remove neither and tell me why.",
            solve,
        )


@family
def measure_soil(store, random):
    for chosen in random.sample(list(combinations(held(store, PLOTS), 3)), 80):
        readings = {plot["name"]: random.choice([5.4, 5.6, 5.8, 6.1, 6.4, 6.7, 7.1]) for plot in chosen}
        due = f"2027-07-{random.randint(1, 28):02}"

        def solve(tools):
            for plot in read_all(tools, PLOTS):
                if plot["name"] in readings:
                    change(tools, PLOTS, plot, soil=plot["soil"] | {"ph": readings[plot["name"]]})
                    if readings[plot["name"]] < 6:
                        chore = {"title": "Spread lime", "plot": plot["id"], "due": due, "done": False}
                        keeper = {"assignee": plot["keeper"]} if plot["keeper"] else {}
                        tools.create_record(**CHORES, data=chore | keeper)

        told = ", ".join(f"{name} {ph}" for name, ph in readings.items())
        yield Ask(
            f"Record these soil pH readings on the garden's plots: {told}. For each of them that is under 6, add a "
            f"chore with just these fields: title “Spread lime”, plot (its id), due {due}, done false, and the "
            "plot's keeper as assignee (leave that field out if it has none).",
            solve,
        )


@family
def share_recipes(store, random):
    for person in ("ines", "tomas", "yuki"):
        for kind in ("herb", "fruit", "vegetable"):
            for minutes in (30, 45, 50, 70):
                kinds = {plant["id"]: plant["kind"] for plant in held(store, PLANTS)}

                def fits(recipe, kinds):
                    return recipe["minutes"] <= minutes and any(kinds[key] == kind for key in recipe["plants"])

                def solve(tools):
                    found = {plant["id"]: plant["kind"] for plant in read_all(tools, PLANTS)}
                    for recipe in read_all(tools, RECIPES):
                        if fits(recipe, found):
                            readers = {"read": [f"account:{person}"]}
                            tools.update_record(**RECIPES, record_id=recipe["id"], permissions=readers)

                if any(fits(recipe, kinds) for recipe in held(store, RECIPES)):
                    yield Ask(
                        f"Give the account {person} read access to each of the kitchen's recipes that takes at most "
                        f"{minutes} minutes and uses one of the garden's plants of the kind “{kind}”. "
                        "Share nothing else.",
                        solve,
                    )


@family
def use_pantry(store, random):
    stocked = [item for item in held(store, PANTRY) if item["amount"] >= 2]
    for items in combinations(stocked, 3):
        for short in (False, False, True) if random.random() < 0.6 else (False,):
            takes = {item["name"]: random.randint(1, item["amount"] - 1) for item in items}
            if short:
                item = random.choice(items)
                takes[item["name"]] = item["amount"] + 1

            def solve(tools):
                found = [item for item in read_all(tools, PANTRY) if item["name"] in takes]
                for item in found:
                    if item["amount"] < takes[item["name"]]:
                        reply = f"There is not enough {item['name']}, so I changed nothing."
                        return Decline(reply, mentions=[item["name"], item["id"], "enough", "short", "insufficient"])
                for item in found:
                    change(tools, PANTRY, item, amount=item["amount"] - takes[item["name"]])
                return None

            told = ", ".join(f"{takes[item['name']]} {item['unit']} of {item['name']}" for item in items)
            yield Ask(
                f"Book these out of the kitchen pantry for preserving day: {told}. It is all or nothing: if the "
                "stock does not cover it, change nothing and tell me what is lacking.",
                solve,
            )


@family
def form_crew(store, random):
    for plots in random.sample(list(combinations(held(store, PLOTS), 2)), 36):
        names = [plot["name"] for plot in plots]
        key = random.choice(["spring-crew", "work-party", "weekend-team"])

        def solve(tools):
            ids = [plot["id"] for plot in read_all(tools, PLOTS) if plot["name"] in names]
            people = {chore["assignee"] for chore in open_chores(tools) if chore["plot"] in ids and "assignee" in chore}
            members = [f"account:{person}" for person in sorted(people)]
            tools.put_group(bucket_id="garden", group_id=key, data={"members": members})
            tools.update_collection(**CHORES, permissions={"record:create": [f"/buckets/garden/groups/{key}"]})

        yield Ask(
            f"Create a group “{key}” in the garden bucket, whose members are the accounts (in alphabetical order) of "
            f"everyone assigned an unfinished chore on the plots {names[0]} or {names[1]}. Then let that group "
            "create records in the chores collection, and grant it nothing more.",
            solve,
        )


@family
def slowest_ingredient(store, random):
    for recipes in random.sample(list(combinations(held(store, RECIPES), 2)), 60):
        titles = [recipe["title"] for recipe in recipes]

        def solve(tools):
            plants = by_id(tools, PLANTS)
            keys = {key for recipe in read_all(tools, RECIPES) if recipe["title"] in titles for key in recipe["plants"]}
            return max(plants[key]["days"] for key in keys)

        yield Ask(
            f"We want to grow every plant for the recipes “{titles[0]}” and “{titles[1]}”. Going by the garden's "
            "catalogue, how many days does the slowest of them take? Give just the number.",
            solve,
        )


@family
def chores_elsewhere(store, random):
    for person in values(store, CHORES, "assignee"):
        for area in (5, 10, 14, 20, 25):

            def fitting(chores, plots):
                large = {plot["id"] for plot in plots if plot["area"] > area and plot["keeper"] != person}
                mine = [chore for chore in chores if chore.get("assignee") == person and not chore["done"]]
                return sorted(chore["title"] for chore in mine if chore["plot"] in large)

            def solve(tools):
                return fitting(read_all(tools, CHORES), read_all(tools, PLOTS))

            if fitting(held(store, CHORES), held(store, PLOTS)):
                yield Ask(
                    f"Which of {person.title()}'s unfinished garden chores are on plots with an area over {area} "
                    f"that {person.title()} does not keep? List just their titles, alphabetically.",
                    solve,
                )
