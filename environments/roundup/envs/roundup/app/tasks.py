"""Task families: the everyday work of a library's issue desk."""

from itertools import permutations

from soundstage import Ask, Decline, family

ISSUE_FIELDS = "title,status,priority,assignedto,keyword,nosy,messages"
OPEN = "An issue is open unless its status is resolved."
REMARKS = ("Confirmed at the front desk.", "Still happening this week.", "The vendor has been told.")


def staff(store):
    return [user for user in store.find("user") if user["realname"] and not user["retired"]]


def keywords(store):
    return [keyword for keyword in store.find("keyword") if not keyword["retired"]]


def only_id(answer):
    (row,) = answer["data"]["collection"]
    return row["id"]


def user_id(tools, user):
    return only_id(tools.list_users(realname=user["realname"]))


def keyword_id(tools, name):
    rows = tools.list_keywords(name=name, verbose=2)["data"]["collection"]
    return next(row["id"] for row in rows if row["name"] == name)


def issues(tools, **filters):
    """Issues, with the names of their status and priority as `state` and `level`."""
    rows = tools.list_issues(fields=ISSUE_FIELDS + ",status.name,priority.name", verbose=0, **filters)
    return [row | {"state": row["status.name"], "level": row["priority.name"]} for row in rows["data"]["collection"]]


def open_issues(tools, **filters):
    return [issue for issue in issues(tools, **filters) if issue["state"] != "resolved"]


def guarded(read, write, id, **values):
    """Write with the item's current ETag."""
    return write(id=id, **{"if-match": read(id=id)["data"]["@etag"]}, **values)


def edit(tools, issue, **values):
    if "assignedto" in values:
        # The tracker would add the assignee itself, but would then answer with the list in an arbitrary order.
        values["nosy"] = sorted({*issue["nosy"], values["assignedto"]})
    guarded(tools.get_issue, tools.patch_issue, issue["id"], **values)


@family
def hand_over(store, random):
    for leaver, heir in permutations(staff(store), 2):

        def solve(tools):
            old, new = user_id(tools, leaver), user_id(tools, heir)
            for issue in open_issues(tools, assignedto=old):
                edit(tools, issue, assignedto=new)
            for issue in open_issues(tools, nosy=old):
                edit(tools, issue, op="remove", nosy=[old])
                edit(tools, issue, op="add", nosy=[new])

        yield Ask(
            f"{leaver['realname']} is going on leave and {heir['realname']} is covering. On every open issue, put "
            f"the cover in the leaver's place, both as assignee and on the nosy list, wherever the leaver is either. "
            f"The leaver should end up on no open issue's nosy list. {OPEN}",
            solve,
            about=leaver,
        )


@family
def merge_keywords(store, random):
    for old, new in random.sample(list(permutations(keywords(store), 2)), 80):

        def solve(tools):
            source, target = keyword_id(tools, old["name"]), keyword_id(tools, new["name"])
            for issue in issues(tools, keyword=source):
                edit(tools, issue, keyword=sorted(set(issue["keyword"]) - {source} | {target}))
            guarded(tools.get_keyword, tools.retire_keyword, source)

        yield Ask(
            f"Merge the keyword “{old['name']}” into “{new['name']}”: every issue that has the first, resolved or "
            "not, should have the second instead and keep its other keywords. Then retire the first.",
            solve,
            about=old,
        )


@family
def follow_topic(store, random):
    for user in staff(store):
        for keyword in keywords(store):
            tagged = [each for each in store.find("issue", keyword=keyword["id"]) if user["id"] not in each["nosy"]]
            if not any(store.follow(each, "status")["name"] not in ("resolved", "deferred") for each in tagged):
                continue

            def solve(tools):
                follower = user_id(tools, user)
                for issue in open_issues(tools, keyword=keyword["name"]):
                    if issue["state"] != "deferred" and follower not in issue["nosy"]:
                        edit(tools, issue, op="add", nosy=[follower])

            yield Ask(
                f"Add {user['realname']} to the nosy list of every “{keyword['name']}” issue that is neither "
                "resolved nor deferred. Everyone already following stays.",
                solve,
                about=keyword,
            )


@family
def comment_without_reopening(store, random):
    for target in store.find("issue"):
        for author in random.sample(staff(store), 3):
            text, day = random.choice(REMARKS), random.randint(10, 28)

            def solve(tools):
                (issue,) = issues(tools, title=target["title"])
                if issue["state"] == "resolved":
                    return Decline("That issue is already resolved.", mentions=["resolved", "closed"])
                message = tools.create_message(
                    content=text, author=user_id(tools, author), date=f"2025-04-{day}.10:30:00"
                )
                edit(tools, issue, messages=[*issue["messages"], message["data"]["id"]], status=issue["status"])
                return None

            yield Ask(
                f"Add a message from {author['realname']}, dated {day} April 2025 at 10:30:00, to the issue "
                f"“{target['title']}”. Its exact text: “{text}” The issue must end up with the status that it has "
                "now. We never add messages to resolved issues.",
                solve,
                about=target,
            )


@family
def triage_unassigned(store, random):
    for fixer, planner in permutations(staff(store), 2):
        state = random.choice(["in-progress", "need-eg", "chatting"])

        def solve(tools):
            bugs, rest = user_id(tools, fixer), user_id(tools, planner)
            for issue in issues(tools, assignedto="-1", status="unread"):
                if issue["level"] in ("critical", "urgent", "bug"):
                    edit(tools, issue, assignedto=bugs, status=state)
                elif issue["level"] == "feature":
                    edit(tools, issue, assignedto=rest)
                else:
                    edit(tools, issue, status="deferred")

        yield Ask(
            f"Triage the unread issues that have no assignee. Those of priority bug or more pressing go to "
            f"{fixer['realname']} with status {state}. Features go to {planner['realname']} and stay unread. "
            "The rest get status deferred and no assignee.",
            solve,
            about=fixer,
        )


@family
def close_duplicate(store, random):
    for copy, original in random.sample(list(permutations(store.find("issue"), 2)), 90):
        if store.follow(copy, "status")["name"] == "resolved":
            continue

        def solve(tools):
            (first,), (second,) = issues(tools, title=copy["title"]), issues(tools, title=original["title"])
            if second["state"] == "resolved":
                return Decline("The issue to keep is already resolved.", mentions=["resolved", "closed"])
            edit(tools, first, status="resolved", superseder=[second["id"]])
            edit(tools, second, **{name: sorted({*first[name], *second[name]}) for name in ("nosy", "keyword")})
            return None

        yield Ask(
            f"We will handle “{copy['title']}” as part of “{original['title']}”. Resolve the first with the second "
            "as its superseder, and add the first's followers and keywords to the second's. If the second is "
            "already resolved, our policy forbids this: change nothing and tell me.",
            solve,
            about=copy,
        )


@family
def escalate_organisation(store, random):
    for organisation in sorted({user["organisation"] for user in staff(store) if user["organisation"]}):
        for label in ("spring-review", "board-report", "audit-2025"):
            for skipped in ("deferred", "testing", "in-progress"):

                def solve(tools):
                    people = tools.list_users(organisation=organisation)["data"]["collection"]
                    rows = tools.list_priorities(sort="order")["data"]["collection"]
                    levels = [row["id"] for row in rows]
                    tag = tools.create_keyword(name=label)["data"]["id"]
                    for issue in open_issues(tools, assignedto=",".join(each["id"] for each in people)):
                        if issue["state"] != skipped:
                            raised = levels[max(levels.index(issue["priority"]) - 1, 0)]
                            edit(tools, issue, priority=raised, keyword=[*issue["keyword"], tag])

                yield Ask(
                    f"Create the keyword “{label}”. Add it to every issue assigned to someone from {organisation} "
                    f"whose status is neither resolved nor {skipped}, and make each of those one priority step more "
                    "pressing (critical stays critical).",
                    solve,
                )


@family
def onboard_colleague(store, random):
    for name in ("Noor Rahman", "Emil Novák", "Priya Shah", "Jonas Berg", "Aiko Mori"):
        for mentor in staff(store):
            login = name.split()[0].lower()

            def solve(tools):
                guide = user_id(tools, mentor)
                organisation = tools.get_user(id=guide)["data"]["attributes"]["organisation"]
                new = tools.create_user(
                    username=login,
                    realname=name,
                    address=f"{login}@example.test",
                    roles="User",
                    organisation=organisation,
                )
                for issue in open_issues(tools, nosy=guide):
                    edit(tools, issue, op="add", nosy=[new["data"]["id"]])

            yield Ask(
                f"Create an account for {name}: username {login}, e-mail {login}@example.test, roles “User”, the "
                f"same organisation as {mentor['realname']}, and nothing else. Have the newcomer follow every open "
                f"issue that {mentor['realname']} follows. {OPEN}",
                solve,
                about=mentor,
            )


@family
def reported_by(store, random):
    for user in staff(store):
        for scope, fetch in (("issues, resolved or not,", issues), ("unresolved issues", open_issues)):

            def solve(tools):
                rows = tools.list_messages(author=user_id(tools, user))["data"]["collection"]
                written = {row["id"] for row in rows}
                return [issue["title"] for issue in fetch(tools) if written & set(issue["messages"])]

            yield Ask(f"Which {scope} have a message by {user['realname']}? Give just the titles.", solve, about=user)


@family
def count_followed(store, random):
    for user in staff(store):
        for levels in (("critical", "urgent", "bug"), ("feature", "wish"), ("bug", "feature")):

            def solve(tools):
                id = user_id(tools, user)
                return sum(each["assignedto"] != id for each in open_issues(tools, nosy=id, priority=",".join(levels)))

            yield Ask(
                f"How many open issues of priority {' or '.join(levels)} does {user['realname']} follow without "
                f"being their assignee? {OPEN} Give just the number.",
                solve,
                about=user,
            )
