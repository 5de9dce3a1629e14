import streamlit as st

from refusal_lab.ui import downloads, draft, links, show
from refusal_lab.ui import results_parts as parts
from refusal_lab.ui.reply_dialog import Slice, open_replies

replies = draft.replies()
links.point_at(replies)
st.title("Results", anchor=False)
top = st.empty()
reference, definition = parts.choose_view(replies)
findings = replies.findings(reference, definition)
result = findings.analysis
top.html(parts.verdict(replies, findings))
pressed = []

parts.section("Who was refused?")
with parts.pair():
    parts.chart(findings, "rates")
    parts.chart(findings, "outcomes")
pressed.append(parts.rates_table(result))

parts.section("Could it be chance?", after=parts.about_rates(result))
with parts.pair():
    parts.primary_test(result)
    with st.container():
        pressed.append(parts.chi_square(result))

parts.section("How large is the gap?")
parts.chart(findings, "forest")
pressed.append(parts.contrasts_table(result))

parts.section("Does it survive the checks?", after=parts.about_gaps(result))
parts.checks(findings)

if result.features or result.dropouts:
    fold = st.expander(
        "Image features, and the images that drop out", key="lost", on_change="rerun"
    )
    if fold.open:
        with fold:
            for number in range(1, len(result.features) + 1):
                parts.chart(findings, f"feature-{number}")
            parts.chart(findings, "dropouts")
            pressed.append(parts.dropouts(result))
if result.notes:
    with st.expander("Notes on these numbers"):
        show.bullets(dict.fromkeys(note.reason for note in result.notes))

parts.section("Take the evidence")
downloads.offer_downloads(replies, reference, definition)
with st.container(horizontal=True):
    if st.button("Read all the replies", icon=":material/forum:"):
        pressed.append(Slice())
    show.next_step("review", "Check the labels")
parts.provenance(replies, result)

if part := next(filter(None, pressed), None):
    open_replies(replies, part, definition)
