"""What is recorded: a look at each collection, and one write of each kind."""

from .moves import collection, delete_record, open_record, pick, search, select, sign_in, sort, type_in


def scenario(user):
    sign_in(user)
    for name, column, term, item in [
        ("growers", "country", "England", "Casa Verde"),
        ("orders", "quantity", 'status = "open"', "Bo Lindqvist"),
        ("plants", "price", "stock > 25", "Winter Willow"),
    ]:
        collection(user, name)
        open_record(user, item)
        user.press("Close")
        sort(user, column)
        search(user, term)
    collection(user, "growers")
    user.press("New record")
    type_in(user, name="Glebe Gardens", country="Ireland")
    user.press("Create")
    open_record(user, "Glebe Gardens")
    type_in(user, country="Scotland")
    user.press("Save changes")
    open_record(user, "Glebe Gardens")
    delete_record(user)
    collection(user, "orders")
    user.press("New record")
    type_in(user, customer="Finn Okafor", quantity="2")
    pick(user, "Dwarf Iris")
    select(user, "status", "open")
    user.press("Create")
    user.press("Refresh")
    user.press("Settings", role="link")
