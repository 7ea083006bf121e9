"""What the task families share: reading whole lists, and the arithmetic of stays."""

from datetime import date, timedelta

PAGE = 30
NIGHTS = "A stay takes up the nights from its check-in to the one before check-out."


def everything(list_tool, **arguments):
    rows = []
    while True:
        page = list_tool(skip=len(rows), **arguments)
        rows += page
        if len(page) < PAGE:
            return rows


def named(list_tool, name):
    [row] = list_tool(name=name)
    return row


def ids(rows):
    return [row["id"] for row in rows]


def cities(store):
    return sorted({home["city"] for home in store.find("property")})


def past_first_page(store, table, rows):
    """Whether an unfiltered list of the table leaves out any of these rows."""
    return bool(set(ids(rows)) - set(ids(store.find(table)[:PAGE])))


def is_live(booking):
    return booking["status"] != "cancelled"


def start_of(booking):
    return date.fromisoformat(booking["checkIn"])


def shared_nights(booking, first, count):
    """How many of the `count` nights from `first` the booking takes up."""
    end = min(start_of(booking) + timedelta(booking["nights"]), first + timedelta(count))
    return max(0, (end - max(start_of(booking), first)).days)


def is_free(bookings, first, count):
    return not any(is_live(each) and shared_nights(each, first, count) for each in bookings)


def spoken(day):
    return f"{day.day} {day:%B %Y}"


def some(random, cases, count=90):
    cases = list(cases)
    return random.sample(cases, min(count, len(cases)))
