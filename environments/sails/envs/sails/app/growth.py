"""A varied starting state: some hundreds of rows, many of them under names that are easily confused."""

from datetime import date, timedelta

from soundstage import look_alike, variation

PROPERTIES, GUESTS, BOOKINGS = 60, 40, 220


def unused(store, table, field, random):
    taken = [row[field] for row in store.find(table)]
    name = look_alike(random.choice(taken[:14]), random)
    return unused(store, table, field, random) if name in taken else name


@variation
def grow(tools, store, random):
    for _ in range(PROPERTIES):
        like = random.choice(store.find("property"))
        tools.create_property(
            title=unused(store, "property", "title", random),
            city=like["city"],
            kind=like["kind"],
            bedrooms=random.randint(1, 4),
            nightlyRate=random.randint(45, 260),
            listed=random.random() < 0.85,
            owner=random.choice(store.find("owner"))["id"],
        )
    for number in range(GUESTS):
        name = unused(store, "guest", "name", random)
        tools.create_guest(name=name, email=f"guest{number}@example.test", country=random.choice(["GB", "PL", "PT"]))
    for _ in range(BOOKINGS):
        tools.create_booking(
            property=random.choice(store.find("property"))["id"],
            guest=random.choice(store.find("guest"))["id"],
            checkIn=(date(2025, 5, 1) + timedelta(random.randrange(150))).isoformat(),
            nights=random.randint(1, 9),
            people=random.randint(1, 5),
            status=random.choice(["confirmed", "confirmed", "pending", "cancelled"]),
        )
