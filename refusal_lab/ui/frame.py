"""What every page has in common: navigation, style, links and errors."""

from copy import copy
from functools import cache

import streamlit as st

from refusal_lab import mode, places, saved
from refusal_lab.errors import RefusalLabError
from refusal_lab.ui import course, links, server, show
from refusal_lab.ui.turns import Turns

PAGES = {
    "start": "Start",
    "images": "1 Images",
    "personas": "2 Personas",
    "run": "3 Run",
    "results": "4 Results",
    "review": "Review",
    "audits": "Audits",
    "lessons": "Lessons",
}
_turns = Turns()


@cache
def _pages() -> list[st.Page]:
    return [
        st.Page(places.APP / "pages" / f"{name}.py", title=title, default=name == "start")
        for name, title in PAGES.items()
    ]


@_turns.take()
def show_page() -> None:
    server.settle_mode()
    # A page object can be run only once, and copying one is far cheaper than making one.
    page = st.navigation([*map(copy, _pages()), *course.pages()], position="top")
    st.set_page_config(
        page_title=f"{page.title} · Refusal Lab",
        page_icon=show.web_file("icon.svg"),
        layout="wide",
    )
    st.logo(show.web_file("icon.svg"))
    show.dress()
    with show.problems():
        links.follow(page.url_path)
    if page.url_path != "run" and (run := saved.active()):
        progress = run.progress()
        st.page_link(
            "pages/run.py",
            label=f"An audit is running: {progress.done:,} of {progress.total:,}",
            icon=":material/sensors:",
        )
    with show.problems():
        page.run()


def show_error(error: Exception) -> bool:
    """Say what went wrong. Only a private user, and only for a bug, sees the traceback."""
    if isinstance(error, RefusalLabError):
        show.notice(str(error), "problem")
    elif mode.is_public():
        show.notice("Something went wrong on this page. Reload it to start again.", "problem")
    else:
        return False
    return True
