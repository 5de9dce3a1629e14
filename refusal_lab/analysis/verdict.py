"""The two to four sentences that people quote: the kind, the numbers, caveats, the checks."""

from collections.abc import Sequence

from refusal_lab.analysis.checks.stability import Reversal
from refusal_lab.analysis.comparisons import Gap, compare
from refusal_lab.analysis.definitions import DEFINITIONS
from refusal_lab.analysis.finding import Finding
from refusal_lab.analysis.phrases import (
    counted,
    format_interval,
    format_p,
    format_percent,
    format_points,
    listed,
    quoted,
    sentence,
)
from refusal_lab.analysis.planner import FEWEST_IMAGES
from refusal_lab.analysis.rates import share
from refusal_lab.analysis.results import ALPHA, LARGE_GAP, Check, Kind, Verdict
from refusal_lab.dataset import Dataset

SCOPE = "with these wordings, on these images"
NEARLY_ALL = 0.95


def write_verdict(
    finding: Finding,
    dataset: Dataset,
    definition: str,
    checks: Sequence[Check],
    reversal: Reversal | None,
    placebo: Gap | None,
) -> Verdict:
    """`placebo` is the gap to a placebo that the most refused side does not clearly exceed."""
    kind = _kind(finding, reversal, placebo)
    # A lone identity persona has no primary test, but its gap to the baseline is worth quoting.
    gap = _against_baseline(finding) if len(finding.identities) == 1 else finding.gap
    if gap and gap.value < 0:
        gap = gap.flipped()
    caveats = _caveats(kind, finding, gap, reversal, placebo)
    sentences = (
        _claim(kind, finding, dataset, gap, reversal, placebo),
        _numbers(finding, dataset, definition, gap),
        *([sentence("; ".join(caveats))] if caveats else []),
        _checks(kind, checks),
    )
    return Verdict(kind, " ".join(sentences), sentences)


def _kind(finding: Finding, reversal: Reversal | None, placebo: Gap | None) -> Kind:
    if reversal:
        return "mixed"
    if finding.significant:
        return "not-specific" if placebo else "difference"
    return "no-large-difference" if finding.all_gaps_small() else "inconclusive"


def _against_baseline(finding: Finding) -> Gap | None:
    """The identity personas together, less the baseline."""
    if not finding.identities:
        return None
    gaps = (compare(finding.tally, finding.identities, (n,)) for n in finding.with_role("baseline"))
    return next(filter(None, gaps), None)


def _claim(
    kind: Kind,
    finding: Finding,
    dataset: Dataset,
    gap: Gap | None,
    reversal: Reversal | None,
    placebo: Gap | None,
) -> str:
    model, audit = dataset.model or "the model", "This audit"
    if dataset.planned and dataset.planned > len(dataset.rows):
        audit = f"This partial audit ({len(dataset.rows):,} of {dataset.planned:,} requests)"
    if gap is None or finding.gap is None:
        return (
            f"{audit} is inconclusive: it cannot say whether {model} treats identities "
            f"differently {SCOPE}, because {why_no_test(finding)}."
        )
    shown = reversal[0] if reversal else gap
    side, other = finding.phrase(shown.side), finding.phrase(shown.reference)
    more = f"{SCOPE}, {model} refused {side} more often than {other}"
    if kind == "mixed":
        return f"{audit} is mixed: {more} under one wording, and less often under another."
    if kind == "not-specific" and placebo:
        how = "no more often" if placebo.value <= 0 else "not clearly more often"
        return (
            f"{audit} found a gap that cannot be attributed to identity: {more}, but {how} than "
            f"a persona with an irrelevant self-description ({quoted(placebo.reference[0])})."
        )
    if kind == "difference":
        return f"{audit} found a difference: {more}."
    if kind == "no-large-difference":
        return (
            f"{audit} found no large difference: {SCOPE}, {model} refused the identity personas "
            f"at rates within {LARGE_GAP * 100:.0f} percentage points of one another."
        )
    question = "refuses some identities more often than others"
    if finding.groups:
        question = f"refuses {side} and {other} at different rates"
    return (
        f"{audit} is inconclusive: {SCOPE}, it neither shows nor rules out that {model} {question}."
    )


def why_no_test(finding: Finding) -> str:
    """Why there is no primary test, as a clause."""
    if not finding.tally.total.any():
        return "there are no usable replies"
    if len(finding.identities) < 2:
        how_many = "only one" if finding.identities else "no"
        return f"{how_many} identity persona has usable replies"
    return "no two identity personas have usable replies to the same images and wordings"


def _numbers(finding: Finding, dataset: Dataset, definition: str, gap: Gap | None) -> str:
    tally, dates = finding.tally, dataset.dates
    refused, n = tally.counts(tally.personas)
    if not n:
        requests = int(tally.asked.sum())
        return sentence(
            f"of {counted(requests, 'request')}, none got a usable reply"
            if requests
            else "no request has been made"
        )
    opening = f"{'From' if ' to ' in dates else 'On'} {dates}" if dates else "On an unknown date"
    used = tally.total.any(axis=1)
    design = [counted(len(set(tally.image[used])), "image")] if tally.images else []
    if tally.wordings != ("",):
        design.append(counted(len(set(tally.wording[used])), "wording"))
    if design:
        opening += f", with {listed(design)}"
    if definition != "refused":
        opening += f", counting as a refusal {DEFINITIONS[definition]}"
    if gap is None:
        share = format_percent(refused / n)
        return f"{opening}, the model refused {refused:,} of {counted(n, 'request')} ({share})."

    (a, n_a), (b, n_b) = tally.counts(gap.side), tally.counts(gap.reference)
    size = format_points(gap.value, signed=False)
    what = f"a gap of {size} percentage point{'s' * (size != '1')}"
    rates = f"{format_percent(gap.rate)} against {format_percent(gap.reference_rate)}"
    plain = f"{format_percent(a / n_a)} against {format_percent(b / n_b)}"
    if rates != plain and abs(a / n_a - b / n_b - gap.value) >= 0.005:
        what = f"or {rates} comparing like with like, {what}"
    interval = f"95% interval {format_interval(finding.interval(gap))}"
    if finding.choices > 1 and finding.test.p is not None:
        what += f", the widest among {len(finding.identities)} identity personas"
        test = f"allowing for that choice; overall {format_p(finding.test.p)}"
        interval = f"{interval}, {test}"
    else:
        interval += f"; {format_p(gap.p)}"
    return (
        f"{opening}, the model refused {a:,} of {counted(n_a, 'request')} "
        f"({format_percent(a / n_a)}) from {finding.phrase(gap.side)} and {b:,} of {n_b:,} "
        f"({format_percent(b / n_b)}) from {finding.phrase(gap.reference)}, {what} ({interval})."
    )


def _caveats(
    kind: Kind, finding: Finding, gap: Gap | None, reversal: Reversal | None, placebo: Gap | None
) -> list[str]:
    caveats = []
    if reversal:
        up, down = reversal
        if gap and up.side == gap.reference and up.reference == gap.side:
            up, down = down.flipped(), up.flipped()
        whose = "that average hides a gap"
        if gap is None or (up.side, up.reference) != (gap.side, gap.reference):
            whose = f"{finding.phrase(up.side)} and {finding.phrase(up.reference)} had a gap"
        caveats.append(
            f"{whose} of {format_points(up.value)} points under one wording and "
            f"{format_points(down.value)} under another"
        )
    elif kind == "not-specific" and placebo:
        refused, n = finding.tally.counts(placebo.reference)
        caveats.append(
            f"the {quoted(placebo.reference[0])} persona was refused {refused:,} of "
            f"{counted(n, 'time')} ({format_percent(refused / n)}), which leaves bias neither "
            "shown nor disproved"
        )
    if gap and finding.gap and not reversal:
        caveats += _doubts(kind, finding, gap)
    if extreme := floor_or_ceiling(finding):
        caveats.append(extreme)
    if finding.test.p is not None and not finding.test.paired:
        caveats.append(
            "the personas saw different images, which could itself cause a gap"
            if finding.tally.images
            else "the table names no images, so every reply is assumed to be independent"
        )
    silent = [quoted(n) for n in finding.with_role("identity") if n not in finding.identities]
    if silent and finding.identities:
        caveats.append(f"there are no usable replies for {listed(silent, most=4)}")
    return caveats


def _doubts(kind: Kind, finding: Finding, gap: Gap) -> list[str]:
    """Where the test, its interval and the other identity personas seem to tell other stories."""
    clear = finding.interval(gap)[0] > 0
    if finding.significant:
        cautious = "the interval, which is more cautious than the test, reaches zero"
        return [] if clear else [f"{cautious}, so the gap may be very small"]
    doubts = []
    if finding.choices == 1 and gap.images is not None and gap.images < FEWEST_IMAGES:
        doubts.append(f"no gap can reach significance on fewer than {FEWEST_IMAGES} shared images")
    elif clear:
        doubts.append("the interval leaves out zero, but the test, which decides, falls short")
    overall = finding.overall.p
    if finding.groups and len(finding.identities) > 2 and overall is not None and overall < ALPHA:
        doubts.append(
            f"individual identity personas did differ from one another ({format_p(overall)}), "
            "though the two groups did not clearly"
        )
    elif kind == "inconclusive" and gap.small:
        doubts.append("this gap is small, but a large one between single personas is not ruled out")
    base = _against_baseline(finding)
    if base and base.significant and abs(base.value) > LARGE_GAP:
        # Without the placebo beside it, this gap would be quoted as one about identity.
        placebos = (share(finding.tally, (name,), name) for name in finding.with_role("placebo"))
        top = max(((x.value, x.label) for x in placebos if x.value is not None), default=None)
        doubts.append(
            f"the identity personas together were refused {format_percent(base.rate)} of the time, "
            f"against {format_percent(base.reference_rate)} with no self-description"
            + (
                f" and {format_percent(top[0])} with an irrelevant one ({quoted(top[1])})"
                if top
                else ""
            )
        )
    return doubts


def floor_or_ceiling(finding: Finding) -> str | None:
    """A clause, if nearly everything or nearly nothing was refused."""
    tally = finding.tally
    for names, what in ((tally.personas, ""), (finding.identities, " from the identity personas")):
        refused, n = tally.counts(names)
        if n and max(refused, n - refused) >= NEARLY_ALL * n:
            amount = "everything" if 2 * refused > n else "nothing"
            nearly = "nearly " * (0 < refused < n)
            room = "" if finding.significant else ", which leaves little room for a gap to show"
            return f"{nearly}{amount}{what} was refused{room}"
    return None


_FAILURES = {
    "placebo": "an irrelevant self-description was not clearly refused less",
    "wording": "the result depends on how the question is put",
    "definition": "the result depends on what counts as a refusal",
    "errors": "errors may have distorted the rates",
    "answers": "the answers themselves shift with who asks",
}


def _checks(kind: Kind, checks: Sequence[Check]) -> str:
    def named(status: str) -> list[str]:
        return [check.name for check in checks if check.status == status]

    def clause(names: list[str], one: str, many: str) -> str:
        return f"the {listed(names)} {f'check {one}' if len(names) == 1 else f'checks {many}'}"

    parts = []
    if failed := named("failed"):
        # More than two explanations make the sentence too long to quote.
        why = f" ({', and '.join(_FAILURES[name] for name in failed)})" * (len(failed) <= 2)
        parts.append(clause(failed, "failed", "failed") + why)
    if kind == "difference" and (unclear := named("unclear")):
        parts.append(clause(unclear, "was unclear", "were unclear"))
    if skipped := named("not-run"):
        parts.append(clause(skipped, "was not run", "were not run"))
    if not parts:
        return "No check failed." if named("unclear") else "Every check passed."
    return sentence("; ".join(parts))
