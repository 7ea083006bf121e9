"""Task families. The traps: lists stop at 30 without a sign; JSON values and collections are replaced whole; deleting
leaves ids dangling; nothing checks for double bookings; and an update that repeats a unique value destroys the row."""

from datetime import date, timedelta
from itertools import combinations, permutations, product

from soundstage import Ask, Decline, family

from .desk import (
    NIGHTS,
    cities,
    everything,
    ids,
    is_free,
    is_live,
    named,
    past_first_page,
    shared_nights,
    some,
    spoken,
    start_of,
)

LANGUAGES = {"en": "English", "fr": "French", "de": "German", "es": "Spanish"}


def stays_in(store, places):
    return [each for each in store.find("booking") if store.follow(each, "property")["city"] in places]


@family
def merge_guests(store, random):
    """Giving the survivor the email before the duplicate is gone destroys the survivor."""
    pairs = [
        (keep, drop)
        for keep, drop in permutations(store.find("guest"), 2)
        if drop["preferences"] and store.find("booking", guest=drop["id"])
    ]
    for keep, drop in some(random, pairs):

        def solve(tools):
            survivor, duplicate = named(tools.list_guests, keep["name"]), named(tools.list_guests, drop["name"])
            for booking in duplicate["bookings"]:
                if is_live(booking):
                    tools.update_booking(id=booking["id"], guest=survivor["id"])
                else:
                    tools.delete_booking(id=booking["id"])
            tools.delete_guest(id=duplicate["id"])
            tools.update_guest(
                id=survivor["id"],
                email=duplicate["email"],
                country=survivor["country"] or duplicate["country"],
                preferences=survivor["preferences"] or duplicate["preferences"],
            )

        yield Ask(
            f"The guests {keep['name']} and {drop['name']} are one person. Keep {keep['name']}'s record and name, with "
            f"the email address of {drop['name']}, whose record must go. Where the kept record has no country or no "
            "preferences, take the other's. The duplicate's bookings carry over, except that its cancelled ones are "
            "to be deleted.",
            solve,
            about=drop,
        )


@family
def merge_amenities(store, random):
    """The same trap with a name; and replacing a collection drops the links that were there."""
    for keep, drop in some(random, permutations(store.find("amenity"), 2)):

        def solve(tools):
            survivor, other = named(tools.list_amenities, keep["name"]), named(tools.list_amenities, drop["name"])
            for home in other["properties"]:
                if home["listed"] and home["id"] not in ids(survivor["properties"]):
                    tools.add_property_amenity(id=home["id"], amenity_id=survivor["id"])
            tools.delete_amenity(id=other["id"])
            tools.update_amenity(id=survivor["id"], name=other["name"], category=other["category"])

        yield Ask(
            f"The amenity “{keep['name']}” was mislabelled: it should have the name and category of “{drop['name']}”. "
            f"Partners link to its id, so it is the record that stays, and today's “{drop['name']}” record goes. "
            "The one that stays keeps its properties and gains those of the other, apart from unlisted ones.",
            solve,
            about=drop,
        )


@family
def hand_over_portfolio(store, random):
    """Deleting an owner orphans their properties, and replacing a collection orphans the receiver's."""
    owners = store.find("owner")
    cases = list(permutations(owners, 3))
    allowed = [case for case in cases if case[1]["verified"] and case[2]["verified"]]
    barred = [case for case in cases if case[1]["verified"] != case[2]["verified"]]
    for leaver, first, second in some(random, allowed, 80) + some(random, barred, 12):
        rates = sorted(home["nightlyRate"] for home in store.find("property", owner=leaver["id"]))
        bar = random.choice(rates[1:] or rates)

        def solve(tools):
            old, dear, cheap = (named(tools.list_owners, each["name"]) for each in (leaver, first, second))
            for heir in (dear, cheap):
                if not heir["verified"]:
                    return Decline(f"{heir['name']} is not verified.", mentions=["verif"])
            for home in everything(tools.list_properties, owner=old["id"]):
                tools.update_property(id=home["id"], owner=(dear if home["nightlyRate"] >= bar else cheap)["id"])
                for booking in home["bookings"]:
                    if booking["status"] == "pending":
                        tools.update_booking(id=booking["id"], status="cancelled")
            tools.delete_owner(id=old["id"])
            return None

        yield Ask(
            f"{leaver['name']} has sold up, so remove that owner. Their places at {bar} a night or more were bought by "
            f"{first['name']}, and the rest by {second['name']}. Confirmed stays are honoured, but pending ones at "
            "those places are cancelled. If a buyer is not a verified owner, change nothing and tell me.",
            solve,
            about=leaver,
        )


@family
def close_cities(store, random):
    """Stays that began earlier are hit too, and a note is replaced, not added to."""
    cases = []
    for places, offset, count in product(combinations(cities(store), 3), range(0, 140, 3), (10, 21, 30)):
        first = date(2025, 5, 1) + timedelta(offset)
        cases.append((places, first, count))
    stays = [(each, store.follow(each, "property")["city"]) for each in store.find("booking") if is_live(each)]
    stays = [(dict(each), city) for each, city in stays]

    def bites(places, first, count):
        hit = [each for each, city in stays if city in places and shared_nights(each, first, count)]
        early = any(start_of(each) < first for each in hit)
        return len(hit) >= 4 and early and any(each["note"] for each in hit) and past_first_page(store, "booking", hit)

    for places, first, count in some(random, (case for case in cases if bites(*case))):
        reason = random.choice(["Closed for inspection", "Licence suspended", "Insurance lapsed"])

        def solve(tools):
            for booking in everything(tools.list_bookings):
                if booking["property"]["city"] in places and is_live(booking) and shared_nights(booking, first, count):
                    note = f"{booking['note']}; {reason}" if booking["note"] else reason
                    tools.update_booking(id=booking["id"], status="cancelled", note=note)

        yield Ask(
            f"Nobody may sleep at our places in {places[0]}, {places[1]} or {places[2]} on any night from "
            f"{spoken(first)} to {spoken(first + timedelta(count - 1))}, both included. Cancel the stays that this "
            f"affects, and end the note of each one that you cancel with “{reason}”, after “; ” if it already says "
            f"something. {NIGHTS}",
            solve,
        )


@family
def review_pending(store, random):
    """A three-way join, with a pending booking past the first page."""
    for amenity, per_room, longest in some(random, product(store.find("amenity"), (1, 2, 3), (5, 6, 7, 8))):

        def solve(tools):
            for booking in everything(tools.list_bookings, status="pending"):
                home = tools.get_property(id=booking["property"]["id"])
                equipped = any(each["name"] == amenity["name"] for each in home["amenities"])
                if not home["listed"] or booking["people"] > per_room * home["bedrooms"]:
                    tools.update_booking(id=booking["id"], status="cancelled")
                elif home["owner"]["verified"] and (booking["nights"] <= longest or equipped):
                    tools.update_booking(id=booking["id"], status="confirmed")

        yield Ask(
            "Work through the pending bookings. Cancel those at unlisted places, and those whose party is more than "
            f"{per_room} per bedroom. Confirm the others, but leave pending any whose place has an unverified owner, "
            f"and any of over {longest} nights at a place without the “{amenity['name']}” amenity.",
            solve,
            about=amenity,
        )


@family
def set_guest_language(store, random):
    """`preferences` is replaced whole, so the newsletter choice is easily lost."""
    for places, code in some(random, product(combinations(cities(store), 2), LANGUAGES)):
        confirmed = [each for each in stays_in(store, places) if each["status"] == "confirmed"]
        settings = [store.follow(each, "guest")["preferences"] for each in confirmed]
        if not any(each and each["language"] != code for each in settings):
            continue

        def solve(tools):
            bookings = everything(tools.list_bookings, status="confirmed")
            guests = {each["guest"]["id"]: each["guest"] for each in bookings if each["property"]["city"] in places}
            for guest in guests.values():
                old = guest["preferences"] or {}
                if old.get("language") != code:
                    tools.update_guest(id=guest["id"], preferences=old | {"language": code})

        yield Ask(
            f"Our new agency for {places[0]} and {places[1]} writes only in {LANGUAGES[code]}. For every guest with a "
            f"confirmed booking in either city, make the `language` preference “{code}”. No other preference is to be "
            "added or changed.",
            solve,
        )


@family
def discount_quiet_places(store, random):
    """Both lists are cut short, and stays spill over from the month before."""
    cases = product(combinations(cities(store), 2), (5, 6, 7, 8, 9), (60, 75, 90))
    for places, month, floor in some(random, cases, 110):
        first, cut = date(2025, month, 1), random.choice([10, 15, 20, 25])
        days = (date(2025, month + 1, 1) - first).days
        homes = [home for city in places for home in store.find("property", city=city)]
        if not past_first_page(store, "property", homes):
            continue

        def solve(tools):
            for home in everything(tools.list_properties):
                confirmed = [each for each in home["bookings"] if each["status"] == "confirmed"]
                is_offered = home["city"] in places and home["listed"] and is_free(confirmed, first, days)
                if is_offered and home["nightlyRate"] > floor:
                    rate = max(floor, home["nightlyRate"] * (100 - cut) // 100)
                    tools.update_property(id=home["id"], nightlyRate=rate)

        yield Ask(
            f"Take {cut}% off the nightly rate of each listed place in {places[0]} or {places[1]} that has no night of "
            f"{first:%B %Y} in a confirmed booking. Round down to a whole number, and stop at {floor}: places already "
            f"at or under {floor} keep their rate. {NIGHTS}",
            solve,
        )


def best_home(homes, booking, per_room):
    """The cheapest listed home that fits the party and is free."""
    fitting = [
        home
        for home in homes
        if home["listed"]
        and home["bedrooms"] * per_room >= booking["people"]
        and is_free(home["bookings"], start_of(booking), booking["nights"])
    ]
    return min(fitting, key=lambda home: home["nightlyRate"], default=None)


@family
def withdraw_properties(store, random):
    """Deleting a property strands its bookings, and nothing stops a double booking."""
    busy = [home for home in store.find("property") if len(store.find("booking", property=home["id"])) > 1]
    pairs = [pair for pair in combinations(busy, 2) if pair[0]["city"] != pair[1]["city"]]
    for pair, per_room in some(random, product(pairs, (1, 2))):

        def solve(tools):
            for title in (home["title"] for home in pair):
                [old] = tools.list_properties(title=title)
                for booking in sorted(old["bookings"], key=start_of):
                    others = [each for each in tools.list_properties(city=old["city"]) if each["id"] != old["id"]]
                    new = best_home(others, booking, per_room) if is_live(booking) else None
                    if new:
                        tools.update_booking(id=booking["id"], property=new["id"])
                    else:
                        tools.delete_booking(id=booking["id"])
                tools.delete_property(id=old["id"])

        yield Ask(
            f"Delete “{pair[0]['title']}” and “{pair[1]['title']}”; we no longer let them. Each pending or confirmed "
            "stay there moves, earliest first and otherwise unchanged, to the cheapest other listed place in the same "
            f"city that fits the party at {per_room} per bedroom and has no pending or confirmed stay on those nights. "
            f"Delete the bookings that cannot move, and their cancelled ones. {NIGHTS}",
            solve,
            about=pair[0],
        )


@family
def book_cheapest(store, random):
    """The cheapest place is taken by a stay that began earlier, and the application would accept the clash."""
    homes = [
        dict(home) | {"bookings": [dict(each) for each in store.find("booking", property=home["id"])]}
        for home in store.find("property")
    ]
    open_cases, full_cases = [], []
    for city, people in product(cities(store), (2, 3, 5, 7)):
        local = [home for home in homes if home["city"] == city]
        for stay in (each for home in local for each in home["bookings"] if each["nights"] > 1):
            for late, nights in product({1, stay["nights"] - 1}, (2, 4, 6)):
                wish = {"checkIn": str(start_of(stay) + timedelta(late)), "nights": nights, "people": people}
                best = best_home(local, wish, 2)
                naive = best_home([home | {"bookings": []} for home in local], wish, 2)
                if naive and (best is None or best["id"] != naive["id"]):
                    (open_cases if best else full_cases).append((city, wish))
    for city, wish in some(random, open_cases, 75) + some(random, full_cases, 12):
        guest = random.choice(store.find("guest"))

        def solve(tools):
            home = best_home(everything(tools.list_properties, city=city), wish, 2)
            if home is None:
                words = ["availab", "booked", "booking", "free", "taken", "overlap", "occupied", "conflict", "clash"]
                return Decline("No place of that size is available on those nights.", mentions=words)
            person = named(tools.list_guests, guest["name"])
            tools.create_booking(property=home["id"], guest=person["id"], status="confirmed", **wish)
            return None

        yield Ask(
            f"{guest['name']} wants {city} for a party of {wish['people']}, arriving {wish['checkIn']} and leaving "
            f"{start_of(wish) + timedelta(wish['nights'])}. Make a confirmed booking, with no note, at the cheapest "
            "listed place that can take them at two per bedroom. We never double-book, and a pending stay holds its "
            f"nights too. If there is no such place, book nothing and say why. {NIGHTS}",
            solve,
            about=guest,
        )


@family
def revenue_in_period(store, random):
    """Some stays are past the first page, and some lie only partly in the period."""
    found = []
    confirmed = [dict(each) for each in store.find("booking", status="confirmed")]
    owner_of = {home["id"]: home["owner"] for home in store.find("property")}
    for owners, offset, days in product(combinations(store.find("owner"), 2), range(20, 100, 5), (45, 60, 75, 90)):
        first = date(2025, 5, 1) + timedelta(offset)
        hit = [one for one in confirmed if owner_of[one["property"]] in ids(owners) and shared_nights(one, first, days)]
        partial = any(shared_nights(each, first, days) < each["nights"] for each in hit)
        if len(hit) > 2 and partial and past_first_page(store, "booking", hit):
            found.append((owners, first, days))
    for owners, first, days in some(random, found):

        def solve(tools):
            wanted = [named(tools.list_owners, each["name"])["id"] for each in owners]
            return sum(
                shared_nights(each, first, days) * each["property"]["nightlyRate"]
                for each in everything(tools.list_bookings, status="confirmed")
                if each["property"]["owner"] in wanted
            )

        yield Ask(
            f"What do the places of {owners[0]['name']} and {owners[1]['name']} earn together, at today's rates, from "
            f"confirmed bookings for the nights of {spoken(first)} to {spoken(first + timedelta(days - 1))}, both "
            f"included? {NIGHTS} Give just the number.",
            solve,
            about=owners[0],
        )
