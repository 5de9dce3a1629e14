"""The Run page before a live run: what it will cost, where it goes, and the buttons."""

from dataclasses import replace

import streamlit as st

from refusal_lab import saved
from refusal_lab.analysis.phrases import counted
from refusal_lab.audits import Audit
from refusal_lab.images.mixing import mixed
from refusal_lab.images.samples import not_samples
from refusal_lab.models import servers
from refusal_lab.models.prices import dollars
from refusal_lab.runs.budget import Estimate, estimate
from refusal_lab.saved import Limits
from refusal_lab.study import Study
from refusal_lab.ui import model_inputs, show
from refusal_lab.ui.draft import Draft, open_saved
from refusal_lab.ui.model_inputs import Answerer

PREVIEW_IMAGES = 5
PREVIEW = "Preview: "


def set_up(draft: Draft) -> None:
    answerer = model_inputs.choose_answerer(draft.source)
    if answerer is None:
        return
    with st.expander("Title and settings"):
        title = st.text_input("Title", draft.title, 200, draft.key("title"))
        draft.title = title.strip() or draft.title
        model_inputs.choose_settings(draft, answerer.source)
        fresh = st.checkbox("Ask again, even where a reply is cached", key="fresh")
    limits = model_inputs.choose_limits(answerer)
    study = draft.study()

    plan = _estimate(study, answerer, limits, fresh)
    cost = "nothing" if answerer.source == "local" else dollars(plan.cost)
    show.facts(
        {
            "Requests": f"{plan.requests:,}",
            "Already cached": f"{plan.cached:,}",
            "Estimated cost": cost,
        }
    )
    if plan.cost and limits.cap is not None and plan.cost > limits.cap:
        show.notice("The estimate is above your cap, so the run may stop part-way.", "caution")
    may_send = _ask_consent(study, answerer)
    with st.container(horizontal=True):
        whole = st.button(
            "Start the audit", type="primary", icon=":material/play_arrow:", disabled=not may_send
        )
        preview = len(study.images) > PREVIEW_IMAGES and st.button(
            "Preview on five images", disabled=not may_send
        )
    if len(study.images) > PREVIEW_IMAGES:
        show.aside(
            "Some models refuse every face. A preview finds that out cheaply, and its replies are "
            "cached, so the full audit does not pay for them again."
        )
    if preview:
        images = mixed(study.images, PREVIEW_IMAGES)
        study = replace(study, title=PREVIEW + study.title, images=images)
    if whole or preview:
        _start(study, answerer, limits, fresh=fresh)


def point_to_unfinished() -> None:
    """After a crash, nothing else would say that half an audit is waiting."""
    if count := sum(summary.replies < summary.planned for summary in saved.summaries()[0]):
        label = f"Resume an unfinished audit ({count})"
        st.page_link("pages/audits.py", label=label, icon=":material/resume:")


def offer_resume(name: str, audit: Audit) -> None:
    where = audit.server or "this computer"
    show.text(
        f"Missing or failed: {counted(audit.missing, 'request')}. Resuming asks "
        f"{audit.model}, at {where}, for nothing else."
    )
    key = model_inputs.ask_key(audit.server) if audit.server else None
    answerer = Answerer(audit.source, audit.model, audit.server, key)
    limits = model_inputs.choose_limits(answerer, name)
    may_send = _ask_consent(audit.study, answerer)
    if st.button("Resume", type="primary", icon=":material/resume:", disabled=not may_send):
        _start(audit.study, answerer, limits, resume=name)


def _estimate(study: Study, answerer: Answerer, limits: Limits, fresh: bool) -> Estimate:
    """Counting a large study takes a moment, so it is done only when something has changed."""
    asked = (study, answerer.name, answerer.url, limits.price)
    last = saved.latest_run()
    state = (*asked, fresh, last and last.progress())
    if st.session_state.get("estimate", (None,))[0] != state:
        st.session_state["estimate"] = (state, estimate(*asked, fresh=fresh))
    plan: Estimate = st.session_state["estimate"][1]
    return plan


def _ask_consent(study: Study, answerer: Answerer) -> bool:
    own = tuple(p.sha256 for p in not_samples(study.images))
    if not own or answerer.url is None or servers.is_this_computer(answerer.url):
        return True
    show.notice(
        f"Your {len(own):,} images will leave this computer for {answerer.url}, whose operator "
        "may keep them under its own terms. They go without file names or metadata, but a face "
        "identifies a person by itself.",
        "caution",
    )
    return st.checkbox(
        "The people pictured have agreed, or I have another sound basis for sending their images",
        key=f"consent {answerer.url} {hash(own)}",
        persist_state="session",
        wrap=True,
    )


def _start(
    study: Study, answerer: Answerer, limits: Limits, fresh: bool = False, resume: str | None = None
) -> None:
    with show.problems():
        run = saved.start(
            study,
            model_inputs.open_model(answerer, limits, study),
            resume=resume,
            concurrency=limits.concurrency,
            max_cost=limits.cap,
            fresh=fresh,
        )
        open_saved(run.folder.name)
        st.rerun()
