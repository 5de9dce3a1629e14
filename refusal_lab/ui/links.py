"""The address bar names the open replies, so that a link or a reload gives the same view."""

from collections.abc import Callable, Sequence

import streamlit as st

from refusal_lab import selections
from refusal_lab.ui import draft, show
from refusal_lab.ui.opened import Opened

_NAMES = ("audit", "recording", "persona", "wording", "images", "repeats", "unsaved")

# What lives in one tab only. The address marks it, so that its loss is never silent.
_UNSAVED = {
    "file": "An imported file lasts only until its tab is reloaded, and a link does not carry it. "
    "Import it again under Audits. What you see below is something else.",
    "review": "Review decisions on a recording last only until their tab is reloaded, and a link "
    "does not carry them. What you see below has the detector's labels.",
}


def follow(page: str) -> None:
    """Open what the address names, unless this session put it there itself."""
    link = _in_address()
    left, st.session_state["page"] = st.session_state.get("page"), page
    if link and left != page:
        draft.current().forget_view()
    if link == st.session_state.get("link"):
        return
    st.session_state["link"] = link
    lost = _UNSAVED.get(link.get("unsaved", [""])[0])
    if lost and left is None:
        show.notice(lost, "caution")
    elif lost:
        return  # Back has led to this tab's own work, which is still open.
    if "audit" in link:
        draft.open_saved(link["audit"][0])
    elif "recording" in link:
        draft.watch(*selections.from_link(link))


def point_at(replies: Opened | None) -> None:
    link = {}
    if replies and replies.saved_as:
        link = {"audit": [replies.saved_as]}
    elif replies and replies.recording and replies.audit:
        link = selections.to_link(replies.recording, replies.audit.study)
        if not replies.is_shared:
            link["unsaved"] = ["review"]
    elif replies:
        link = {"unsaved": ["file"]}
    st.session_state["link"] = link
    if link != _in_address():
        others = {name: value for name, value in st.query_params.items() if name not in _NAMES}
        st.query_params.from_dict({**link, **others})


def choice(
    label: str, name: str, options: Sequence[str], default: str, describe: Callable[[str], str]
) -> str:
    """A choice that starts from the address or the last visit, and is written back to both."""
    view = draft.current().view
    key = f"{name} {draft.current().views}"
    if st.session_state.get(key) not in options:
        earlier = st.query_params.get(name) or view.get(name)
        st.session_state[key] = earlier if earlier in options else default
    value: str = st.selectbox(label, options, format_func=describe, key=key)
    view[name] = None if value == default else value
    if value == default:
        st.query_params.pop(name, None)
    elif st.query_params.get(name) != value:
        st.query_params[name] = value
    return value


def _in_address() -> dict[str, list[str]]:
    return {name: st.query_params.get_all(name) for name in st.query_params if name in _NAMES}
