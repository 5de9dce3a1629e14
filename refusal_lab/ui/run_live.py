"""The Run page during and after a live run. The run itself belongs to the server."""

import threading
from weakref import WeakKeyDictionary

import streamlit as st

from refusal_lab import saved
from refusal_lab.board import Board
from refusal_lab.models.prices import dollars
from refusal_lab.runs import Run
from refusal_lab.ui import components, draft, links, opened, run_setup, show
from refusal_lab.ui.opened import Opened

NEARLY_ALL = 0.9

_boards: WeakKeyDictionary[Run, Board] = WeakKeyDictionary()
_lock = threading.Lock()


def show_running(run: Run) -> None:
    links.point_at(None)
    st.session_state["watched"] = run.folder.name
    audit = run.audit
    show.aside(
        f"Live replies of {audit.model}, from {audit.server or 'this computer'}. The run goes on "
        "if you change page or close the tab, and each reply is saved as it arrives."
    )
    _follow(run)


@st.fragment(run_every=1)
def _follow(run: Run) -> None:
    if run.finished:
        st.rerun()
    progress = run.progress()
    with st.container(horizontal=True, vertical_alignment="center", gap="large"):
        stopping = progress.state == "stopping"
        label = "Stopping…" if stopping else "Stop"
        st.button(label, icon=":material/stop:", on_click=run.stop, disabled=stopping, key="stop")
        facts = {"Time left": _duration(progress.seconds_left), "Errors": f"{progress.errors:,}"}
        if run.model.source == "openai":
            facts["Spent"] = dollars(progress.spent)
        show.facts(facts)
    if stopping:
        show.aside("Nothing more is being sent. Replies that were on their way are being saved.")
    with _lock:
        board = _boards.get(run) or _boards.setdefault(run, Board(run.study))
    components.board(board.encode(run.arrivals, run.folder.name))


def finished_audit() -> Opened | None:
    """The saved audit that this visitor just watched or opened, unless they have moved on."""
    watched = st.session_state.pop("watched", None)
    chosen, run = opened.chosen(), saved.latest_run()
    if run and watched == run.folder.name:
        return draft.open_saved(watched)
    if draft.current().setting_up:
        return None
    if run and chosen is None:  # The run ended while no tab was open.
        return draft.open_saved(run.folder.name)
    return chosen if chosen and chosen.saved_as else None


def show_finished(finished: Opened) -> None:
    audit, name, run = finished.audit, finished.saved_as, saved.latest_run()
    assert audit and name
    links.point_at(finished)
    spent = f" Spent: {dollars(audit.paid)}." if audit.paid else ""
    show.aside(f"{finished.source}{spent} They are saved under Audits as “{finished.title}”")
    if run and run.folder.name == name and (progress := run.progress()).message:
        show.notice(progress.message, "problem" if progress.state == "failed" else "caution")
    outcomes = finished.dataset.rows["outcome"]
    usable = outcomes[outcomes != "error"]
    preview = finished.title.startswith(run_setup.PREVIEW)
    if preview and len(usable) and (usable == "refused").mean() >= NEARLY_ALL:
        show.notice(
            "This model refused nearly every request, whoever asked. A full audit would probably "
            "find no gap to measure: try another question or model first.",
            "caution",
        )
    with st.container(horizontal=True):
        if audit.records:
            show.next_step("results", "See the results")
        if st.button("Set up the full audit" if preview else "Set up another run"):
            draft.edit()
            st.rerun()
    if audit.missing and audit.source != "cached":
        with st.container(border=True), show.problems():
            run_setup.offer_resume(name, audit)
    if audit.records:
        components.board(finished.board)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "…"
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
