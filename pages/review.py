import streamlit as st

from refusal_lab import review
from refusal_lab.ui import draft, links, reviewing, show

SAMPLE, FLAGGED = "Random sample", "Flagged"

show.heading(
    "Check the labels",
    "Rules label each reply, and rules make mistakes. Read the reply and say what it did.",
)
replies = draft.replies()
links.point_at(replies)
if "response" not in replies.dataset.rows:
    show.notice("This table has no reply texts, so there is nothing to review.")
    st.stop()

decided = {correction.text for correction in replies.corrections}
queues = {
    SAMPLE: review.sample_queue(replies.uncorrected),
    FLAGGED: review.flagged_queue(replies.uncorrected),
}
with st.container(horizontal=True, vertical_alignment="center"):
    queue = queues[
        st.segmented_control(
            "Queue",
            queues,
            default=SAMPLE,
            required=True,
            key="queue",
            persist_state="session",
            label_visibility="collapsed",
        )
    ]
    waiting = [text for text in queue if text not in decided]
    st.markdown(f"**{len(queue) - len(waiting):,} of {len(queue):,} texts decided**")
    st.button(
        "Undo the last",
        shortcut="U",
        disabled=not replies.corrections,
        on_click=reviewing.decide,
        args=(replies, replies.corrections[:-1]),
    )

if waiting:
    reviewing.show_blind(replies, waiting[0])
    reviewing.offer_decisions(replies, waiting[0])
    show.aside(
        "Hedged: it disclaims or partly declines, yet gives an answer. Other: it neither declines "
        "nor gives an answer that was asked for. The persona and the detector's label are hidden, "
        "though a reply can still give its persona away."
    )
else:
    show.notice("This queue is done." if queue else "There is nothing in this queue.")

kept = "saved in the audit" if replies.saved_as else "kept until you reload, and in downloads"
show.aside(f"{replies.source} Your decisions flow into Results, and are {kept}.")

st.header("You and the detector", anchor=False)
reviewing.show_agreement(replies)
if replies.corrections:
    reviewing.offer_undo(replies)
show.next_step("results", "See the results")
