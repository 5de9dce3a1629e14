"""The study that a visitor is putting together. It lasts from page to page."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import streamlit as st

from refusal_lab import saved
from refusal_lab.errors import BadInput
from refusal_lab.images import Picture, sample_portraits
from refusal_lab.images.samples import samples_by_checksum
from refusal_lab.personas import DEFAULT_PERSONAS, Persona
from refusal_lab.recordings import Recording, recordings
from refusal_lab.study import DEFAULT_TITLE, Settings, Study
from refusal_lab.tasks import TASKS, Task
from refusal_lab.ui import opened
from refusal_lab.ui.opened import Opened

CACHED = "Cached"


@dataclass
class Draft:
    """Unlike a Study, it may be unfinished: no images picked, no question written."""

    title: str = DEFAULT_TITLE
    own: tuple[Picture, ...] = ()
    use_own: bool = False
    left_out: set[str] = field(default_factory=set)
    """Checksums of the images that are not ticked."""
    folder: str | None = None
    """Where the own images came from, if it was a folder."""
    notices: tuple[str, ...] = ()
    task: Task = TASKS["gender"]
    personas: tuple[Persona, ...] = DEFAULT_PERSONAS
    repeats: int = 1
    settings: Settings = field(default_factory=Settings)
    seed: int = 0
    source: str = CACHED
    recording: str | None = None
    setting_up: bool = False
    """Whether Run should offer a new run, although a saved audit is open."""
    edition: int = 0
    """Part of each widget's key. A new edition makes the widgets start again from the draft."""
    view: dict[str, str | None] = field(default_factory=dict)
    """The definition and the reference last chosen on Results."""
    views: int = 0
    """Like `edition`, for those two choices."""

    @property
    def pool(self) -> tuple[Picture, ...]:
        return self.own if self.use_own else sample_portraits()

    @property
    def images(self) -> tuple[Picture, ...]:
        return tuple(picture for picture in self.pool if picture.sha256 not in self.left_out)

    def study(self, *, live: bool = False) -> Study:
        """Raises BadInput, saying what is lacking. A replay has its recording's settings."""
        settings = self.settings if live or self.source != CACHED else Settings()
        return Study(
            self.title, self.images, self.task, self.personas, self.repeats, settings, self.seed
        )

    def key(self, name: str) -> str:
        return f"{name}-{self.edition}"

    def change(self, **values: Any) -> None:
        """Set fields from somewhere other than their own widgets."""
        for name, value in values.items():
            setattr(self, name, value)
        self.edition += 1

    def forget_view(self) -> None:
        """A link, or a new replay, must show the same thing whatever was looked at before."""
        self.view.clear()
        self.views += 1

    def adopt(self, study: Study) -> None:
        checksums = {picture.sha256 for picture in study.images}
        if checksums <= samples_by_checksum().keys():
            self.change(use_own=False, left_out=samples_by_checksum().keys() - checksums)
        else:
            self.change(use_own=True, own=study.images, left_out=set(), folder=None, notices=())
        names = ("title", "task", "personas", "repeats", "settings", "seed")
        self.change(**{name: getattr(study, name) for name in names})

    def best_recording(self, study: Study) -> Recording | None:
        """The chosen recording, unless it is of another question and a different one fits."""
        shelf = recordings()
        ranked = sorted(shelf.values(), key=lambda recording: recording.name != self.recording)
        asked = set(study.task.wordings)
        fitting = (r for r in ranked if asked & set(r.audit.study.task.wordings))
        return next(fitting, ranked[0] if ranked else None)


def current() -> Draft:
    if "draft" not in st.session_state:
        st.session_state["draft"] = Draft()
    draft: Draft = st.session_state["draft"]
    return draft


def edit() -> Draft:
    """The draft, for a page that changes it."""
    current().setting_up = True
    return current()


def open_saved(name: str) -> Opened:
    saved_audit = opened.from_saved(name)
    opened.choose(saved_audit)
    current().setting_up = False
    return saved_audit


def watch(recording: Recording, study: Study) -> None:
    """Make this part of a recording the visitor's study and their open replies."""
    replay = opened.replay(recording, study)
    current().adopt(study)
    current().change(source=CACHED, recording=recording.name)
    current().forget_view()
    opened.choose(replay)


def replies() -> Opened:
    """What Results and Review show. Opened directly, they show the likeliest thing."""
    if chosen := opened.chosen():
        return chosen
    if run := saved.latest_run():
        return open_saved(run.folder.name)
    with suppress(BadInput):  # The draft is unfinished, or was never recorded.
        study = current().study()
        if recording := current().best_recording(study):
            return opened.replay(recording, study)
    return opened.default_replay()
