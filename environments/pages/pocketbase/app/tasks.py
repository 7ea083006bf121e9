"""The five tasks that clicks.py does in the dashboard."""

from soundstage import Ask, family


def find(tools, collection, condition):
    return tools.list_records(collection=collection, filter=condition)["items"]


@family
def add_plant(store, random):
    def solve(tools):
        grower = find(tools, "growers", 'name = "Fjellhagen"')[0]["id"]
        tools.create_record(collection="plants", name="Arctic Poppy", grower=grower, light="sun", price=6.5, stock=12)

    yield Ask("Add to plants “Arctic Poppy”, from the grower “Fjellhagen”: light “sun”, price 6.5, stock 12.", solve)


@family
def restock_plant(store, random):
    def solve(tools):
        plant = find(tools, "plants", 'name = "Silver Fern"')[0]
        tools.update_record(collection="plants", id=plant["id"], stock=40, light="shade")

    yield Ask("Set the stock of the plant “Silver Fern” to 40, and its light to “shade”.", solve)


@family
def delete_sent_orders(store, random):
    def solve(tools):
        for order in find(tools, "orders", 'status = "sent" && quantity > 4'):
            tools.delete_record(collection="orders", id=order["id"])

    yield Ask("Delete every order whose status is “sent” and whose quantity is over 4.", solve)


@family
def withdraw_plant(store, random):
    def solve(tools):
        tools.delete_record(collection="plants", id=find(tools, "plants", 'name = "Dwarf Aster"')[0]["id"])

    yield Ask("We no longer sell the plant “Dwarf Aster”. Delete it, with its orders.", solve)


@family
def dearest_welsh_plant(store, random):
    def solve(tools):
        return max(find(tools, "plants", 'grower.country = "Wales"'), key=lambda each: each["price"])["name"]

    yield Ask("Which plant from a grower in Wales has the highest price? Reply with just its name.", solve)
