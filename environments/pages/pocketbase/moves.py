"""Moves in PocketBase's dashboard."""

from .instance import EMAIL, PASSWORD


def sign_in(user, password=PASSWORD):
    user.fill("input[type=email]", EMAIL)
    user.fill("input[type=password]", password)
    user.key("Enter")


def collection(user, name):
    user.click(user.page.locator("aside nav").get_by_text(name, exact=True))


def search(user, text):
    user.fill("[data-placeholder^='Search term']", text)
    user.key("Enter")


def sort(user, column):
    user.click(user.page.get_by_role("columnheader", name=column).first)


def row(user, text):
    return user.page.locator("tbody tr").filter(has_text=text).first


def open_record(user, text):
    user.click(row(user, text).locator("td").nth(2))


def type_in(user, **fields):
    for name, value in fields.items():
        user.fill(f".modal [name={name}]", value)


def select(user, field, value):
    user.click(user.page.locator(".modal").get_by_role("button", name=field, exact=True))
    user.choose(value)


def pick(user, text):
    user.press("Open records picker")
    search(user, text)
    user.choose(text)
    user.press("Set selection")


def delete_record(user):
    user.press("More options")
    user.choose("Delete")
    user.press("Delete record")
