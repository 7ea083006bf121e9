"""What is recorded: a look at each project, one annotation, and a scratch project's whole life."""

from .instance import PROJECTS
from .moves import create_project, delete_project, label, open_project, save_settings, sign_in


def scenario(user):
    sign_in(user)
    for title in PROJECTS:
        open_project(user, title)
    user.choose("More docks by the park")
    open_project(user, "Repair requests")
    label(user, "Flat after a mile", "Tyres")
    create_project(user, "Scratch")
    user.press("Settings", role="link")
    user.fill("textarea[name=description]", "For trying things")
    save_settings(user)
    delete_project(user)
