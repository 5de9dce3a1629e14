"""The evidence, to take away. Each file is made only when its button is pressed."""

from collections.abc import Callable
from functools import lru_cache, partial

import streamlit as st

from refusal_lab import evidence
from refusal_lab.images.picture import absent_images
from refusal_lab.tables import replies_csv
from refusal_lab.ui import show
from refusal_lab.ui.memo import Memo
from refusal_lab.ui.opened import Opened

REPORT, CSV, CHARTS, ZIP, NOTEBOOK = (
    "report.html",
    "replies.csv",
    "charts.zip",
    "audit.zip",
    "recompute.ipynb",
)


def offer_downloads(replies: Opened, reference: str | None, definition: str) -> None:
    audit = replies.audit
    images = False
    if audit and (absent := absent_images(audit.study.images)):
        show.aside(absent)
    elif audit:
        images = st.checkbox(
            "Include the images in the report and the ZIP",
            key=f"with images {audit.created} {replies.saved_as}",
        )
    if images and replies.image_fault:
        # Streamlit would say only that the download failed.
        show.notice(f"{replies.image_fault} The images are left out.", "problem")
        images = False
    labels = {REPORT: "Report"}
    if not (audit and audit.altered):  # Only the report can carry the warning.
        labels |= {CSV: "Replies as CSV", CHARTS: "Charts"}
        labels |= {ZIP: "Audit as ZIP", NOTEBOOK: "Notebook"} if audit else {}
    with st.container(horizontal=True):
        for name, label in labels.items():
            make = partial(_file, name, replies, reference, definition, images)
            st.download_button(label, make, name, on_click="ignore", icon=":material/download:")
    if ZIP in labels:
        show.aside(
            "The ZIP opens on any other computer with the same numbers, and the notebook "
            "recomputes them from it. Even without the images, the files give the images' names."
        )


def _file(
    name: str, replies: Opened, reference: str | None, definition: str, images: bool
) -> str | bytes:
    make = partial(_make, name, replies, reference, definition, images)
    # A visitor's own replies and decisions are never kept beyond their session.
    if replies.is_shared:
        return _shared(*make.args)(name, make)
    return make()


@lru_cache(maxsize=20)
def _shared(*_request: object) -> Memo:
    """Drawing a report takes seconds, so a class that all ask for one waits for a single copy."""
    return Memo()


def _make(
    name: str, replies: Opened, reference: str | None, definition: str, images: bool
) -> str | bytes:
    audit, dataset = replies.audit, replies.dataset
    result = replies.findings(reference, definition).analysis
    makers: dict[str, Callable[[], str | bytes]] = {
        REPORT: lambda: evidence.report_html(dataset, result, audit, images=images),
        CSV: lambda: replies_csv(dataset),
        CHARTS: lambda: evidence.charts_zip(result),
        NOTEBOOK: lambda: evidence.notebook(ZIP, reference=reference, definition=definition),
    }
    if audit:
        makers[ZIP] = lambda: evidence.audit_zip(audit, images=images)
    return makers[name]()
