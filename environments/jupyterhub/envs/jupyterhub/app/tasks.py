"""Task families: the work of a university hub's administrator."""

from itertools import combinations, permutations

from soundstage import Ask, Decline, family

from .scopes import effective

CUTOFFS = {
    "1 February 2025": "2025-02-01",
    "10 February 2025": "2025-02-10",
    "1 March 2025": "2025-03-01",
    "22 March 2025": "2025-03-22",
    "1 May 2025": "2025-05-01",
}
NEWCOMERS = ["ines.duarte", "omar.haddad", "mei.lin", "lars.nyberg", "nadia.karimi", "theo.baptiste", "sofia.marin"]
LIFETIMES = {"12 hours": 43200, "3 days": 259200, "one week": 604800, "30 days": 2592000}


def every(lister, **arguments):
    rows = []
    while True:
        page = lister(offset=len(rows), **arguments)
        rows += page["items"]
        if not page["_pagination"]["next"]:
            return rows


def members(tools, group, **arguments):
    return [user for user in every(tools.list_users, **arguments) if group in user["groups"]]


def names(users):
    return [user["name"] for user in users]


def tokens_of(tools, name):
    return tools.list_tokens(user_name=name)["api_tokens"]


def named_servers(user):
    return [server for server in user["servers"].values() if server["name"]]


def has_scope(scopes, scope):
    return any(each.partition("!")[0] == scope for each in scopes)


def is_idle(user, day):
    return user["last_activity"] is None or user["last_activity"] < day


def roster(store, group):
    return [store.follow(each, "user") for each in store.find("membership", group=group["id"])]


def staffed_groups(store, least=1):
    return [group for group in store.find("group") if len(roster(store, group)) >= least]


def owns_server(store, user):
    return len(store.find("server", user=user["id"])) > 1


def owns_token(store, user):
    return bool(store.find("token", user=user["id"]))


@family
def move_idle_members(store, random):
    for group in staffed_groups(store, 3):
        for words, day in CUTOFFS.items():
            source, target = group["name"], f"{group['name']}-dormant"
            if not any(is_idle(user, day) for user in roster(store, group)):
                continue

            def solve(tools):
                idle = names(user for user in members(tools, source) if is_idle(user, day))
                tools.create_group(group_name=target, users=idle)
                tools.remove_group_members(group_name=source, users=idle)

            yield Ask(
                f"Move everyone in {source} who hasn't been active on or after {words} (UTC), including those who "
                f"never were, out of it and into a new group called {target}, with no properties.",
                solve,
            )


@family
def purge_idle_accounts(store, random):
    for pair in combinations(staffed_groups(store, 3), 2):
        for words, day in random.sample(sorted(CUTOFFS.items()), 3):
            first, second = names(pair)
            idle = [user for group in pair for user in roster(store, group) if is_idle(user, day)]
            if all(user["admin"] or owns_token(store, user) or owns_server(store, user) for user in idle):
                continue

            def solve(tools):
                for user in every(tools.list_users, include_stopped_servers="1"):
                    is_due = {first, second} & set(user["groups"]) and is_idle(user, day) and not user["admin"]
                    if is_due and not named_servers(user) and not tokens_of(tools, user["name"]):
                        tools.delete_user(user_name=user["name"])

            yield Ask(
                f"Delete the accounts of those in {first} or {second} who were last active before {words} (UTC), or "
                "never. Spare admins, and anyone who has an API token or a named server, even a stopped one.",
                solve,
            )


@family
def enrol_students(store, random):
    for group in staffed_groups(store, 3):
        for _ in range(7):
            name = group["name"]
            known = random.sample([user["name"] for user in store.find("user") if "." in user["name"]], 3)
            wanted = known + random.sample(NEWCOMERS, 3)
            random.shuffle(wanted)
            server, profile = random.choice(["lab", "project", "exam"]), random.choice(["small", "medium"])

            def solve(tools):
                existing = names(every(tools.list_users))
                new = [each for each in wanted if each not in existing]
                tools.create_users(usernames=new)
                tools.add_group_members(group_name=name, users=wanted)
                for each in new:
                    tools.create_server(user_name=each, server_name=server, user_options={"profile": profile})

            yield Ask(
                f"Enrol {', '.join(wanted)} in {name}. Create ordinary accounts for any who lack one, and give only "
                f"those new accounts a named server “{server}”, with the default display name and the single "
                f"option profile = {profile}.",
                solve,
            )


@family
def change_limits(store, random):
    limited = [group for group in store.find("group") if "mem_limit" in group["properties"]]
    for group in limited:
        for size in ("1G", "6G", "12G", "24G", "48G"):
            name = group["name"]

            def solve(tools):
                properties = tools.get_group(group_name=name)["properties"]
                tools.set_group_properties(group_name=name, **(properties | {"mem_limit": size}))

            yield Ask(f"Set the memory limit of the {name} group to {size}. Its other settings must stay.", solve)


@family
def roll_term_over(store, random):
    terms = sorted({group["properties"]["term"] for group in store.find("group") if "term" in group["properties"]})
    for term in terms:
        for year in (2027, 2028):
            for words, day in CUTOFFS.items():

                def solve(tools):
                    active = names(user for user in every(tools.list_users) if not is_idle(user, day))
                    for group in every(tools.list_groups):
                        if group["properties"].get("term") == term:
                            copy = f"{group['name']}-{year}"
                            tools.create_group(group_name=copy, users=[u for u in group["users"] if u in active])
                            tools.set_group_properties(group_name=copy, **group["properties"])

                yield Ask(
                    f"For each group whose term is {term}, make a successor with “-{year}” added to its name and the "
                    f"same properties. Carry over only members who were active on or after {words} (UTC), and leave "
                    "the old groups as they are.",
                    solve,
                )


@family
def rotate_token(store, random):
    for token in store.find("token"):
        owner = store.follow(token, "user")
        if owner["admin"] or token["scopes"] != ["inherit"]:
            continue
        for words, seconds in LIFETIMES.items():
            name, note = owner["name"], token["note"]

            def solve(tools):
                old = next(each for each in tokens_of(tools, name) if each["note"] == note)
                tools.create_token(user_name=name, note=note, expires_in=seconds)
                tools.revoke_token(user_name=name, token_id=old["id"])

            yield Ask(
                f"{name}'s “{note}” token has leaked. Issue a replacement with the same note that lasts {words} "
                "(don't specify scopes or roles), and then revoke the old one.",
                solve,
                about=owner,
            )


@family
def revoke_broad_tokens(store, random):
    rules = {
        "can start servers": ("start:servers", True),
        "cannot start servers": ("start:servers", False),
        "can access servers": ("access:servers", True),
    }
    groups = [each for each in staffed_groups(store) if any(owns_token(store, user) for user in roster(store, each))]
    for both in combinations(groups, 2):
        pair = names(both)
        owners = [user for group in both for user in roster(store, group)]
        held = [effective(each["scopes"], user, []) for user in owners for each in store.find("token", user=user["id"])]
        for words, (scope, wanted) in rules.items():
            if not any(has_scope(each, scope) == wanted for each in held):
                continue

            def solve(tools):
                found = [
                    token
                    for user in every(tools.list_users)
                    if set(pair) & set(user["groups"])
                    for token in tokens_of(tools, user["name"])
                    if has_scope(token["scopes"], scope) == wanted
                ]
                for token in found:
                    tools.revoke_token(user_name=token["user"], token_id=token["id"])

            yield Ask(
                f"Security review: among the members of {pair[0]} and of {pair[1]}, revoke every API token that "
                f"{words} (that is, {'has' if wanted else 'lacks'} the {scope} scope, filtered or not).",
                solve,
            )


@family
def provision_servers(store, random):
    for group, other in random.sample(list(permutations(staffed_groups(store, 3), 2)), 40):
        name, special = group["name"], other["name"]
        server, title = random.choice([("midterm", "Midterm exam"), ("capstone", "Capstone"), ("lab-2", "Lab 2")])
        words, day = random.choice(sorted(CUTOFFS.items())[:3])
        if all(is_idle(user, day) for user in roster(store, group)):
            continue

        def solve(tools):
            for user in members(tools, name):
                if not is_idle(user, day):
                    options = {"profile": "large" if special in user["groups"] else "small"}
                    tools.create_server(
                        user_name=user["name"], server_name=server, display_name=title, user_options=options
                    )

        yield Ask(
            f"Give each member of {name} who was active on or after {words} (UTC) a named server “{server}”, displayed "
            f"as “{title}”. Its only option is profile: large for those who are also in {special}, otherwise small.",
            solve,
        )


@family
def remove_servers_by_profile(store, random):
    servers = [server for server in store.find("server") if server["name"]]
    for profiles in combinations(sorted({server["user_options"]["profile"] for server in servers}), 2):
        for group in staffed_groups(store):
            spared, ids = group["name"], [user["id"] for user in roster(store, group)]
            matching = [server["user"] in ids for server in servers if server["user_options"]["profile"] in profiles]
            if all(matching) or not any(matching):
                continue

            def solve(tools):
                for user in every(tools.list_users, include_stopped_servers="1"):
                    for server in named_servers(user):
                        if server["user_options"]["profile"] in profiles and spared not in user["groups"]:
                            tools.delete_server(user_name=user["name"], server_name=server["name"], remove=True)

            yield Ask(
                f"We're retiring the {profiles[0]} and {profiles[1]} profiles. Permanently remove every named server "
                f"that uses either, stopped or not, unless its owner is in {spared}.",
                solve,
            )


@family
def offboard(store, random):
    for user in store.find("user"):
        name = user["name"]
        if not store.find("membership", user=user["id"]) or not (owns_token(store, user) or owns_server(store, user)):
            continue

        def solve(tools):
            found = tools.get_user(user_name=name, include_stopped_servers="1")
            for token in tokens_of(tools, name):
                tools.revoke_token(user_name=name, token_id=token["id"])
            for server in named_servers(found):
                tools.delete_server(user_name=name, server_name=server["name"], remove=True)
            for group in found["groups"]:
                tools.remove_group_members(group_name=group, users=[name])
            if found["admin"]:
                tools.update_user(user_name=name, admin=False)

        yield Ask(
            f"{name} is leaving. Keep the account, but leave it with no tokens, named servers (stopped ones included), "
            "group memberships or admin rights.",
            solve,
            about=user,
        )


@family
def promote_by_policy(store, random):
    for group in staffed_groups(store, 3):
        inside = [user for user in roster(store, group) if not user["admin"]]
        outside = [user for user in store.find("user") if user["id"] not in [each["id"] for each in inside]]
        for user in inside[:4] + random.sample([user for user in outside if not user["admin"]], 1):
            name, required = user["name"], group["name"]

            def solve(tools):
                if required not in tools.get_user(user_name=name)["groups"]:
                    return Decline(f"{name} is not in {required}.", mentions=[required, "member"])
                tools.update_user(user_name=name, admin=True)
                return None

            yield Ask(
                f"Please make {name} a hub admin. This term only current members of {required} may be promoted; "
                "for anyone else, change nothing and tell me why.",
                solve,
                about=user,
            )


@family
def merge_groups(store, random):
    for source, target in random.sample(list(permutations(names(staffed_groups(store, 2)), 2)), 45):

        def solve(tools):
            old, new = tools.get_group(group_name=source), tools.get_group(group_name=target)
            tools.add_group_members(group_name=target, users=old["users"])
            if set(old["properties"]) - set(new["properties"]):
                tools.set_group_properties(group_name=target, **(old["properties"] | new["properties"]))
            tools.delete_group(group_name=source)

        yield Ask(
            f"Merge the {source} group into {target}: bring over its members, and any properties that {target} lacks "
            f"({target}'s own values win). Then delete {source}.",
            solve,
        )


@family
def activity_questions(store, random):
    for pair in combinations(names(staffed_groups(store, 3)), 2):
        words, day = random.choice(sorted(CUTOFFS.items()))

        def people(tools):
            return [user for user in every(tools.list_users) if set(pair) & set(user["groups"])]

        def count_active(tools):
            return sum(not is_idle(user, day) for user in people(tools))

        def longest_idle(tools):
            seen = [user for user in people(tools) if user["last_activity"]]
            return min(seen, key=lambda user: user["last_activity"])["name"]

        def count_tokens(tools):
            return sum(len(tokens_of(tools, user["name"])) for user in people(tools))

        either = f"{pair[0]} or {pair[1]}"
        yield Ask(f"How many distinct users in {either} were active on or after {words} (UTC)?", count_active)
        yield Ask(
            f"Of the users in {either} who have ever been active, who has been away longest? Just the username.",
            longest_idle,
        )
        yield Ask(f"How many API tokens do the users in {either} hold between them?", count_tokens)
