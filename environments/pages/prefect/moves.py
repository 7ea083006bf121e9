"""Moves in Prefect's interface."""


def go(user, section):
    user.click(user.page.get_by_role("link", name=section, exact=True).first)


def menu(user, row, item):
    user.click(user.page.get_by_role("row").filter(has_text=row).get_by_role("button", name="Open menu"))
    user.press(item, role="menuitem")


def type_in(user, label, text):
    user.page.get_by_label(label, exact=True).last.fill(text)
    user.settle()


def type_json(user, text):
    user.fill("[role=dialog] .cm-content", text)
