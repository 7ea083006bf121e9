"""Moves in Label Studio's interface."""

from .instance import EMAIL, PASSWORD


def sign_in(user):
    user.fill("#email", EMAIL)
    user.fill("#password", PASSWORD)
    user.key("Enter")
    user.page.wait_for_url(lambda url: "/login" not in url)
    user.settle()


def open_project(user, title):
    user.visit("/projects/")
    user.choose(title)
    user.page.get_by_text("Tasks:").first.wait_for()
    user.settle()


def label(user, text, choice, button="Submit current annotation"):
    user.choose(text)
    user.click(user.page.locator(f"input[name='{choice}']"))
    user.press(button)


def create_project(user, title, description=""):
    user.visit("/projects/")
    user.press("Create new project")
    user.fill("#project_name", title)
    user.fill("#project_description", description)
    user.press("Save")


def open_settings(user, title):
    open_project(user, title)
    user.press("Settings", role="link")


def save_settings(user):
    user.click(user.page.get_by_role("button", name="Save"))


def delete_project(user):
    user.press("Danger Zone", role="link")
    user.press("Delete Project")
    user.page.get_by_role("textbox", name="To proceed").fill("delete")
    user.press("Delete Project")
