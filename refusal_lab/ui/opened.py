"""The replies that a visitor is looking at, and everything computed from them.

Each result is computed once and kept on its `Opened`. A replay's `Opened` is shared by all
visitors, so a lecture hall costs one analysis; an upload's goes away with its session.
"""

import threading
from dataclasses import replace
from functools import lru_cache, partial
from itertools import filterfalse
from typing import Any

import streamlit as st

from refusal_lab import analysis, review, saved
from refusal_lab.audits import Audit, Correction, read_audit, writing
from refusal_lab.board import Board
from refusal_lab.dataset import Dataset
from refusal_lab.errors import BadInput
from refusal_lab.evidence import readout
from refusal_lab.images.samples import not_samples
from refusal_lab.labelling import audit_dataset
from refusal_lab.recordings import Recording, recordings
from refusal_lab.selections import default_selection
from refusal_lab.study import Study
from refusal_lab.ui.drawings import draw
from refusal_lab.ui.memo import Memo


class Findings:
    """One analysis and its charts."""

    def __init__(self, dataset: Dataset, result: analysis.Analysis) -> None:
        self.analysis = result
        self._dataset = dataset
        self._once = Memo()

    @property
    def review(self) -> str:
        """What a review changed, in sentences. Empty if there was none."""
        return self._once("review", lambda: readout.review_effect(self._dataset, self.analysis))

    def drawing(self, key: str, *, dark: bool) -> str | None:
        return self._once((key, dark), lambda: draw(self.analysis, key, dark=dark))


class Opened:
    """An audit or a table, as the Run, Results, Review and Audits pages see it."""

    def __init__(
        self,
        title: str,
        uncorrected: Dataset,
        audit: Audit | None = None,
        *,
        corrections: tuple[Correction, ...] = (),
        recording: Recording | None = None,
        saved_as: str | None = None,
        stamp: tuple[int, ...] = (),
    ) -> None:
        self.title = title
        self.uncorrected = uncorrected
        self.dataset = review.corrected(uncorrected, corrections)
        self.audit = audit
        self.corrections = corrections
        self.recording = recording
        self.saved_as = saved_as
        self.stamp = stamp
        self._once = Memo()

    @classmethod
    def of(cls, audit: Audit, **origin: Any) -> "Opened":
        uncorrected = audit_dataset(replace(audit, corrections=()))
        return cls(audit.study.title, uncorrected, audit, corrections=audit.corrections, **origin)

    def corrected(self, corrections: tuple[Correction, ...]) -> "Opened":
        """The same replies with these decisions, which a saved audit also keeps on disk."""
        if self.saved_as:
            writing.save_corrections(saved.folder(self.saved_as), corrections)
        return Opened(
            self.title,
            self.uncorrected,
            replace(self.audit, corrections=corrections) if self.audit else None,
            corrections=corrections,
            recording=self.recording,
            saved_as=self.saved_as,
            stamp=saved.stamp(self.saved_as) if self.saved_as else (),
        )

    def findings(self, reference: str | None, definition: str) -> Findings:
        return self._once(
            (reference, definition),
            lambda: Findings(
                self.dataset,
                analysis.analyze(self.dataset, reference=reference, definition=definition),
            ),
        )

    @property
    def is_shared(self) -> bool:
        """Whether these are a recording's replies and labels, the same for every visitor."""
        return self.recording is not None and self.corrections == self.recording.audit.corrections

    @property
    def source(self) -> str:
        """Whose replies these are, and from when."""

        def describe() -> str:
            dataset = self.dataset
            kind = "Cached replies" if self.recording else "Replies"
            model = dataset.model or "a model that the table does not name"
            when = f", {'recorded' if self.recording else 'given'} {dataset.dates}"
            table = "" if self.audit else f", from the table “{self.title}”"
            return f"{kind} of {model}{when if dataset.dates else ''}{table}."

        return self._once("source", describe)

    @property
    def definitions(self) -> list[str]:
        """Those that these replies can be read under."""
        unsupported = partial(analysis.why_unsupported, self.dataset)
        return self._once("definitions", lambda: [*filterfalse(unsupported, analysis.DEFINITIONS)])

    @property
    def usual_reference(self) -> str:
        return self._once("reference", lambda: analysis.usual_reference(self.dataset) or "")

    @property
    def has_own_images(self) -> bool:
        return bool(self.audit and not_samples(self.audit.study.images))

    @property
    def image_fault(self) -> str | None:
        """Why the images cannot go into a download, if any has changed since it was saved."""

        def read_all() -> str | None:
            try:
                for picture in self.audit.study.images if self.audit else ():
                    picture.read()
            except BadInput as error:
                return str(error)
            return None

        return self._once("image fault", read_all)

    @property
    def board(self) -> bytes:
        """The Run page's grid: played if this is a replay, and shown whole if it is saved."""

        def encode() -> bytes:
            assert self.audit
            board = Board(self.audit.study, self.corrections)
            return board.encode(list(self.audit.records.values()), self.saved_as)

        return self._once("board", encode)


_replaying = threading.Lock()


def replay(recording: Recording, study: Study) -> Opened:
    with _replaying:
        return _replay(recording, study)


@lru_cache(maxsize=48)
def _replay(recording: Recording, study: Study) -> Opened:
    return Opened.of(recording.replay(study), recording=recording)


def default_replay() -> Opened:
    recording = next(iter(recordings().values()), None)
    if recording is None:
        raise BadInput("There are no recordings. Run a live audit, or import one under Audits.")
    return replay(recording, default_selection(recording))


def from_saved(name: str) -> Opened:
    stamp = saved.stamp(name)
    return Opened.of(read_audit(saved.folder(name)), saved_as=name, stamp=stamp)


def choose(opened: Opened | None) -> None:
    st.session_state["opened"] = opened


def chosen() -> Opened | None:
    """What this visitor last ran or opened, brought up to date if it is a saved audit."""
    opened: Opened | None = st.session_state.get("opened")
    if opened and opened.saved_as:
        try:
            if saved.stamp(opened.saved_as) != opened.stamp:
                opened = from_saved(opened.saved_as)
        except BadInput:  # It was deleted, perhaps in another tab.
            opened = None
        choose(opened)
    return opened
