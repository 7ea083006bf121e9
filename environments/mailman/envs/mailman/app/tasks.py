"""Task families: the everyday work of a list administrator."""

from itertools import permutations

from soundstage import Ask, Decline, family

AT_ONCE = {"pre_verified": True, "pre_confirmed": True, "pre_approved": True}
NO_WAIT = "New members should be on the list straight away, with nothing left to confirm or approve."
MODES = {"regular": "regular delivery", "mime_digests": "MIME digests", "plaintext_digests": "plain-text digests"}


def rows(page):
    return page.get("entries", [])


def some(random, items, count):
    items = list(items)
    return random.sample(items, min(count, len(items)))


def roster(tools, mlist, role="member"):
    return rows(tools.list_roster(list_id=mlist["list_id"], role=role))


def emails(members):
    return [member["email"] for member in members]


def held(store, mlist, role="member"):
    return set(emails(store.find("member", list_id=mlist["list_id"], role=role)))


def addresses_of(tools, person):
    user = next(each for each in rows(tools.list_users()) if each.get("display_name") == person["display_name"])
    return rows(tools.list_user_addresses(user_id=user["user_id"]))


def work_email(tools, person):
    return next(email for email in emails(addresses_of(tools, person)) if email.endswith("@example.test"))


def memberships(tools, person):
    return [
        each
        for email in emails(addresses_of(tools, person))
        for each in rows(tools.list_address_memberships(email=email))
    ]


def roles_of(store, person):
    return [
        each
        for address in store.find("address", user=person["user_id"])
        for each in store.find("member", email=address["email"])
    ]


def subscribe(tools, list_id, email, mode="regular"):
    tools.create_membership(list_id=list_id, subscriber=email, delivery_mode=mode, **AT_ONCE)


def appoint(tools, list_id, email, role):
    tools.create_membership(list_id=list_id, subscriber=email, role=role)


@family
def merge_lists(store, random):
    for source, target in some(random, permutations(store.find("list"), 2), 70):

        def solve(tools):
            present = emails(roster(tools, target))
            for member in roster(tools, source):
                if member["email"] not in present:
                    subscribe(tools, target["list_id"], member["email"], member["delivery_mode"])
            tools.delete_list(list_id=source["list_id"])

        yield Ask(
            f"We are folding {source['fqdn_listname']} into {target['fqdn_listname']}. Bring over its subscribers "
            "(not its owner or moderator roles), each with the delivery mode they have now; anyone already subscribed "
            f"to the remaining list stays as they are. {NO_WAIT} Then delete the old list.",
            solve,
        )


@family
def hand_over(store, random):
    staff = [user for user in store.find("user") if any(each["role"] != "member" for each in roles_of(store, user))]
    pairs = [(old, new) for old in staff for new in store.find("user") if old.key != new.key]
    for old, new in some(random, pairs, 60):

        def solve(tools):
            email = work_email(tools, new)
            has = {(each["list_id"], each["role"]) for each in memberships(tools, new)}
            for member in memberships(tools, old):
                if member["role"] == "member":
                    continue
                if (member["list_id"], member["role"]) not in has:
                    appoint(tools, member["list_id"], email, member["role"])
                tools.delete_membership(member_id=member["member_id"])

        yield Ask(
            f"{old['display_name']} is stepping back from running lists. Move each of their owner and moderator roles "
            f"to {new['display_name']}, under the @example.test address. Ordinary subscriptions stay as they are.",
            solve,
        )


@family
def onboard_like_colleague(store, random):
    newcomers = [("Priya Raman", "priya"), ("Tomás Vidal", "tomas"), ("Amara Okoro", "a.okoro"), ("Wen Li", "wen")]
    for model in store.find("user"):
        for name, local in newcomers:
            email = f"{local}@example.test"

            def solve(tools):
                tools.create_user(email=email, display_name=name)
                tools.verify_address(email=email)
                for member in memberships(tools, model):
                    if member["role"] == "member" and tools.get_list(list_id=member["list_id"])["advertised"]:
                        subscribe(tools, member["list_id"], email, member["delivery_mode"])

            yield Ask(
                f"{name} starts on Monday. First create a user account under that name with {email} (let the server "
                f"generate the password) and mark the address verified. Then subscribe it to every advertised list "
                f"that {model['display_name']} is subscribed to, with the same delivery mode as there. {NO_WAIT}",
                solve,
            )


@family
def remove_and_ban(store, random):
    for person in store.find("user"):
        for host in sorted({store.follow(each, "list_id")["mail_host"] for each in roles_of(store, person)}):

            def solve(tools):
                email = work_email(tools, person)
                lists = [each["list_id"] for each in rows(tools.list_domain_lists(mail_host=host))]
                for member in memberships(tools, person):
                    if member["list_id"] in lists:
                        tools.delete_membership(member_id=member["member_id"])
                for list_id in lists:
                    tools.create_ban(list_id=list_id, email=email)

            yield Ask(
                f"{person['display_name']} must lose access to the lists of the domain {host} (exactly that domain). "
                "Remove every role they hold on those lists, and ban their @example.test address on each of the "
                "domain's lists, whether they were on it or not. Leave everything else alone.",
                solve,
            )


@family
def unsubscribe_with_policy(store, random):
    for member in store.find("member", role="member"):
        person, mlist = store.follow(store.follow(member, "email"), "user"), store.follow(member, "list_id")

        def solve(tools):
            email = work_email(tools, person)
            if email in emails(roster(tools, mlist, "owner")):
                return Decline("They own that list, and owners must stay subscribed.", mentions=["own"])
            found = tools.get_list_member(list_id=mlist["list_id"], email=email)
            tools.delete_membership(member_id=found["member_id"])
            return None

        yield Ask(
            f"Please unsubscribe {person['display_name']} from {mlist['fqdn_listname']}; any other role they have "
            "stays. Our rule is that a list's owners must stay subscribed to it, so in that case change nothing and "
            "tell me why.",
            solve,
            about=mlist,
        )


@family
def move_to_home_address(store, random):
    for person in store.find("user"):
        for mode in some(random, MODES, 3):
            work = store.find("address", user=person["user_id"]).first()["email"]
            home = work.replace("@", "@home.")

            def solve(tools):
                if home not in emails(addresses_of(tools, person)):
                    tools.add_user_address(user_id=work, email=home)
                tools.verify_address(email=home)
                for member in memberships(tools, person):
                    if member["role"] == "member":
                        tools.update_membership(member_id=member["member_id"], address=home, delivery_mode=mode)

            yield Ask(
                f"{person['display_name']} wants list mail at {home}. Add it to their account if it is missing (with "
                "no display name) and make sure it is verified. Then switch each of their existing subscriptions to "
                f"that address, with {MODES[mode]}, without resubscribing. Owner and moderator roles keep the old "
                "address.",
                solve,
            )


@family
def moderate_outsiders(store, random):
    actions = {"hold": "held for moderation", "reject": "rejected", "discard": "silently discarded"}
    pairs = [
        (one, other)
        for one, other in permutations(store.find("list"), 2)
        if held(store, one) & held(store, other) and held(store, one) - held(store, other)
    ]
    for mlist, trusted in some(random, pairs, 60):
        action = random.choice(list(actions))

        def solve(tools):
            exempt = emails(roster(tools, trusted))
            for member in roster(tools, mlist):
                if member["email"] not in exempt:
                    tools.update_membership(member_id=member["member_id"], moderation_action=action)

        yield Ask(
            f"On {mlist['fqdn_listname']}, set each subscription's own moderation action so that its posts are "
            f"{actions[action]}, except for people who also subscribe to {trusted['fqdn_listname']}. Do not touch "
            "owner or moderator entries, or the list's settings.",
            solve,
        )


@family
def tighten_settings(store, random):
    conditions = {
        "has no owner": lambda tools, each: not roster(tools, each, "owner"),
        "has no moderator": lambda tools, each: not roster(tools, each, "moderator"),
        "has an owner but no moderator": lambda tools, each: (
            roster(tools, each, "owner") and not roster(tools, each, "moderator")
        ),
        "has fewer than three subscribers": lambda tools, each: each["member_count"] < 3,
        "has at least one subscriber on digests": lambda tools, each: any(
            member["delivery_mode"] != "regular" for member in roster(tools, each)
        ),
        "is advertised and is not in the domain example.test itself": lambda tools, each: (
            each["advertised"] and each["mail_host"] != "example.test"
        ),
    }
    changes = {
        "make the archive private": {"archive_policy": "private"},
        "turn archiving off altogether": {"archive_policy": "never"},
        "raise the message size limit to 250 KB": {"max_message_size": 250},
        "have subscriptions confirmed and then moderated": {"subscription_policy": "confirm_then_moderate"},
        "discard posts from non-members by default": {"default_nonmember_action": "discard"},
        "switch welcome messages on and goodbye messages off": {
            "send_welcome_message": True,
            "send_goodbye_message": False,
        },
    }
    for condition, test in conditions.items():
        for change, values in changes.items():

            def solve(tools):
                for each in rows(tools.list_lists()):
                    if test(tools, each):
                        tools.update_list_config(list_id=each["list_id"], **values)

            yield Ask(f"Following the audit: for every list that {condition}, {change}.", solve)


@family
def start_joint_list(store, random):
    for one, other in some(random, permutations(store.find("list"), 2), 60):
        host, owner = random.choice(store.find("domain"))["mail_host"], random.choice(store.find("user"))
        name = f"{one['list_name']}-{other['list_name']}"
        description = f"{one['display_name']} meets {other['display_name']}"

        def solve(tools):
            list_id = f"{name}.{host}"
            tools.create_list(fqdn_listname=f"{name}@{host}", style_name="private-default")
            tools.update_list_config(list_id=list_id, description=description)
            appoint(tools, list_id, work_email(tools, owner), "owner")
            for email in sorted(set(emails(roster(tools, one) + roster(tools, other)))):
                subscribe(tools, list_id, email)

        yield Ask(
            f"Set up {name}@{host} in the style for discussion lists with private archives, described as "
            f"“{description}”. Make {owner['display_name']} its owner, under the @example.test address. Its "
            f"subscribers are exactly those who subscribe to {one['fqdn_listname']} or {other['fqdn_listname']}, all "
            f"with regular delivery. {NO_WAIT}",
            solve,
        )


@family
def who_is_missing(store, random):
    pairs = [
        (one, other)
        for one, other in permutations(store.find("list"), 2)
        if held(store, one) & held(store, other) and held(store, one) - held(store, other)
    ]
    for one, other in some(random, pairs, 40):

        def solve(tools):
            return sorted(set(emails(roster(tools, one))) - set(emails(roster(tools, other))))

        yield Ask(
            f"Which addresses subscribe to {one['fqdn_listname']} but not to {other['fqdn_listname']}? Owning or "
            "moderating does not count as subscribing. Give just the addresses.",
            solve,
            about=one,
        )


@family
def count_contacts(store, random):
    for person in store.find("user"):

        def solve(tools):
            own = [each for each in memberships(tools, person) if each["role"] == "member"]
            return len({email for each in own for email in emails(roster(tools, each))} - set(emails(own)))

        yield Ask(
            f"How many other people subscribe to at least one list that {person['display_name']} subscribes to? "
            "Count each person once, and ignore owner and moderator roles. Give just the number.",
            solve,
            about=person,
        )
