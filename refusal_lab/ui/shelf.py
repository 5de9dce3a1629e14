"""The lists of saved audits and recordings, on the Audits page."""

import math

import streamlit as st

from refusal_lab import saved
from refusal_lab.audits import writing
from refusal_lab.recordings import recordings
from refusal_lab.selections import default_selection, whole_selection
from refusal_lab.ui import draft, show

PAGE_SIZE = 8


def list_saved() -> None:
    summaries, problems = saved.summaries()
    for name, problem in problems.items():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            show.notice(problem, "caution")
            if st.button("Delete", key=f"delete {name}"):
                _delete(name, name)
    if not summaries and not problems:
        show.text("None yet. Every live audit is saved here as it runs.")
    pages = math.ceil(len(summaries) / PAGE_SIZE)
    page = st.pagination(pages, key=f"audits in {pages} pages") if pages > 1 else 1
    for summary in summaries[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]:
        name, count = summary.name, f"{summary.replies:,} of {summary.planned:,} replies"
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            _entry(summary.title, summary.model, summary.created, count)
            if st.button("Open", key=f"open {name}"):
                _go(name, "results")
            if summary.replies < summary.planned and st.button("Resume", key=f"resume {name}"):
                _go(name, "run")
            if st.button("Rename", key=f"rename {name}"):
                _rename(summary)
            if st.button("Delete", key=f"delete {name}"):
                _delete(name, summary.title)


def list_recordings() -> None:
    for name, recording in recordings().items():
        audit = recording.audit
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            count = f"{len(audit.records):,} replies"
            _entry(audit.study.title, audit.model, audit.created, count)
            if st.button("Watch", key=f"watch {name}"):
                draft.watch(recording, default_selection(recording))
                st.switch_page("pages/run.py")
            if st.button("Open all of it", key=f"all of {name}"):
                draft.watch(recording, whole_selection(recording))
                st.switch_page("pages/results.py")


def _entry(title: str, model: str, created: str, count: str) -> None:
    show.paragraphs(show.html("<b>{}</b>", title), f"{model} · {created[:10]} · {count}")


def _go(name: str, page: str) -> None:
    draft.open_saved(name)
    st.switch_page(f"pages/{page}.py")


@st.dialog("Rename this audit")
def _rename(summary: saved.Summary) -> None:
    with st.form("rename", border=False), show.problems():
        title = st.text_input("Title", summary.title, max_chars=200)
        if st.form_submit_button("Save the title", type="primary"):
            writing.rename(saved.folder(summary.name), title)
            st.rerun()


@st.dialog("Delete this audit?")
def _delete(name: str, title: str) -> None:
    show.text(
        f"This removes “{title}” for good, with its images, its corrections and its "
        "replies in the cache. Asking again would be paid for again."
    )
    with show.problems():
        if st.button("Delete it for good", type="primary"):
            saved.delete(name)
            st.rerun()
