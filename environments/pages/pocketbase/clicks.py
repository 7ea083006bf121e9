"""The five tasks, in the dashboard. Each has the name of its family in app/tasks.py."""

from .moves import collection, delete_record, open_record, pick, search, select, sign_in, sort, type_in

begin = sign_in


def add_plant(user):
    collection(user, "plants")
    user.press("New record")
    type_in(user, name="Arctic Poppy", price="6.5", stock="12")
    pick(user, "Fjellhagen")
    select(user, "light", "sun")
    user.press("Create")


def restock_plant(user):
    collection(user, "plants")
    user.click(user.page.get_by_role("button", name="Load more"))
    open_record(user, "Silver Fern")
    type_in(user, stock="40")
    select(user, "light", "shade")
    user.press("Save changes")
    user.page.reload()
    user.settle()


def delete_sent_orders(user):
    collection(user, "orders")
    search(user, 'status = "sent" && quantity > 4')
    user.click(user.page.locator("thead label").first)
    user.press("Delete")
    user.press("Yes")


def withdraw_plant(user):
    collection(user, "plants")
    search(user, "dwarf ast")
    open_record(user, "Dwarf Aster")
    delete_record(user)
    collection(user, "orders")


def dearest_welsh_plant(user):
    collection(user, "plants")
    search(user, 'grower.country = "Wales"')
    sort(user, "price")
    return user.page.locator("tbody tr").first.locator("td").nth(2).inner_text().strip()


TASKS = [add_plant, restock_plant, delete_sent_orders, withdraw_plant, dearest_welsh_plant]
