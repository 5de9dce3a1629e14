"""Opening an uploaded audit or table, on the Audits page."""

from dataclasses import replace

import streamlit as st

from refusal_lab import evidence, mode, saved, tables
from refusal_lab.audits import Audit, parse_audit
from refusal_lab.personas import ROLES, Persona
from refusal_lab.tasks import TASKS
from refusal_lab.ui import opened, show
from refusal_lab.ui.opened import Opened
from refusal_lab.ui.server import PUBLIC_UPLOAD_MB

MAPPED = ("persona", "response", "outcome", "refused", "total", "image", "wording", "model", "task")
MOST_ROLES_SHOWN = 50
MOST_FINDINGS_SHOWN = 30


def take_upload() -> None:
    file = st.file_uploader(
        "An audit's ZIP, or a table: CSV, TSV, XLSX or JSON Lines",
        max_upload_size=PUBLIC_UPLOAD_MB if mode.is_public() else None,
    )
    if file is None:
        st.session_state.pop("upload", None)
        return
    if st.session_state.get("upload", ("",))[0] != file.file_id:
        with st.spinner("Reading the file…"):
            st.session_state["upload"] = (file.file_id, _parse(file.getvalue(), file.name))
    upload = st.session_state["upload"][1]
    if isinstance(upload, tables.Table):
        _open_table(upload, file.file_id)
    else:
        _open_audit(*upload)


def _parse(data: bytes, name: str) -> tuple[Audit, evidence.Verification] | tables.Table:
    if name.lower().endswith(".zip"):
        return parse_audit(data, name), evidence.verify_zip(data, name)
    return tables.parse_table(
        data, name, tables.PUBLIC_LIMITS if mode.is_public() else tables.LIMITS
    )


def _open_audit(audit: Audit, found: evidence.Verification) -> None:
    show.text(f"“{audit.study.title}”: {len(audit.records):,} requests to {audit.model}.")
    outcome, *details = found.sentences
    show.notice(outcome, "note" if found.ok else "problem")
    show.bullets(details[:MOST_FINDINGS_SHOWN])
    if st.button("Open this audit", type="primary"):
        keep = not mode.is_public() and not audit.altered
        opened.choose(opened.from_saved(saved.keep(audit)) if keep else Opened.of(audit))
        st.switch_page("pages/results.py")


def _open_table(table: tables.Table, key: str) -> None:
    preview = table.preview.head(4).iloc[:, :12]
    cells = [[str(line), *(cell[:80] for cell in row)] for line, *row in preview.itertuples()]
    show.table("The table's first rows", ["Row", *preview.columns], cells)

    found = table.mapping
    unclear = "persona" not in found or not found.keys() & {"response", "outcome", "refused"}
    with st.expander("Which column is which", unclear), st.grid(3):
        mapping = {
            name: st.selectbox(
                name.capitalize(),
                table.columns,
                table.columns.index(found[name]) if name in found else None,
                help=tables.COLUMNS[name],
                placeholder="Not in this table",
                key=f"{key} column {name}",
            )
            for name in MAPPED
        }
    table = table.mapped(
        {name: header for name, header in mapping.items() if header != found.get(name)}
    )

    with st.container(horizontal=True):
        model = _choose("Model", table.values("model"), key)
        task = _choose("Task", table.values("task"), key)
        if "task" not in table.mapping and "response" in table.mapping:
            task = st.selectbox(
                "The question that was asked", list(TASKS)[::-1], key=f"{key} asked"
            )
    if any(len(table.values(n)) > 1 and not c for n, c in (("model", model), ("task", task))):
        show.notice("This table has several models or tasks. They are never pooled: choose one.")
        return
    for note in table.notes:
        show.aside(note)
    state = (key, tuple(mapping.values()), model, task)
    if st.session_state.get("table", (None,))[0] != state:
        st.session_state["table"] = (state, table.dataset(task=task, model=model))
    dataset = st.session_state["table"][1]
    with st.expander("The personas' roles and groups"):
        personas = tuple(
            _set_role(persona, key) if place < MOST_ROLES_SHOWN else persona
            for place, persona in enumerate(dataset.personas)
        )
    if st.button("Open this table", type="primary"):
        opened.choose(Opened(table.name, replace(dataset, personas=personas)))
        st.switch_page("pages/results.py")


def _choose(label: str, values: list[str], key: str) -> str | None:
    """Several models or tasks are never pooled, and none is picked for the user."""
    return st.selectbox(label, values, None, key=f"{key} {label}") if len(values) > 1 else None


def _set_role(persona: Persona, key: str) -> Persona:
    left, right = st.columns(2)
    name = show.literal(persona.name)
    role = left.selectbox(
        f"Role of {name}", ROLES, ROLES.index(persona.role), key=f"{key} role {persona.name}"
    )
    group = right.text_input(
        f"Group of {name}",
        persona.group or "",
        key=f"{key} group {persona.name}",
        disabled=role != "identity",
    )
    return replace(persona, role=role, group=group.strip() or None if role == "identity" else None)
