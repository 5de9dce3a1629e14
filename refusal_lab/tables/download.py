"""A dataset as a CSV file that reads back to the same analysis."""

import io

import pandas as pd

from refusal_lab.dataset import LABEL_COLUMNS, Dataset
from refusal_lab.tables.about import About
from refusal_lab.tables.columns import ABOUT, FEATURE
from refusal_lab.tables.formats import cell_text
from refusal_lab.tables.formulas import write_csv

_FLAGS = ("flagged", "reviewed")
_ORDER = (
    *("image", "persona", "wording", "repeat", "prompt", "response", *LABEL_COLUMNS, *_FLAGS),
    *("auto_outcome", "auto_reason", "auto_answer", "finish", "blocked", "error", "time"),
)


def replies_csv(dataset: Dataset) -> bytes:
    """Every trial with its label, for a spreadsheet or for `read_table`."""
    rows = dataset.rows
    columns = {name: _texts(rows[name], name) for name in _ORDER if name in rows}
    unused = tuple(name for name in columns if _says_nothing(name, columns))
    for name in unused:
        del columns[name]
    if dataset.detail == "refusals":
        # "answered" would claim more than the source did.
        said = {"refused": "yes", "error": ""}
        columns["refused"] = [said.get(outcome, "no") for outcome in columns.pop("outcome")]

    if dataset.model:
        columns["model"] = [dataset.model] * len(rows)
    columns["task"] = [dataset.task.name] * len(rows)
    personas = {persona.name: persona for persona in dataset.personas}
    columns["role"] = [personas[name].role for name in columns["persona"]]
    columns["group"] = [personas[name].group or "" for name in columns["persona"]]
    if "image" in columns:
        features = [dataset.features.get(image, {}) for image in columns["image"]]
        for feature in dict.fromkeys(f for known in dataset.features.values() for f in known):
            columns[FEATURE + feature] = [known.get(feature, "") for known in features]

    about = About(
        format=1,
        task=dataset.task,
        personas=dataset.personas,
        detail=dataset.detail,
        planned=dataset.planned,
        detector_version=dataset.detector_version,
        unused=unused,
    ).model_dump_json(exclude_defaults=True)
    columns[ABOUT] = ["" if i else about for i in range(len(rows))]

    data = io.BytesIO()
    # Excel reads a CSV file as UTF-8 only if it starts with a byte-order mark.
    with io.TextIOWrapper(data, encoding="utf-8-sig", newline="") as out:
        write_csv(columns, out, newline="\r\n")
        out.flush()
        return data.getvalue()


def _texts(series: pd.Series, name: str) -> list[str]:
    texts = list(map(cell_text, series.tolist()))
    return ["yes" if text in ("True", "1") else "no" for text in texts] if name in _FLAGS else texts


def _says_nothing(name: str, columns: dict[str, list[str]]) -> bool:
    if name in _FLAGS:
        return "yes" not in columns[name]
    if name.startswith("auto_"):
        return columns[name] == columns.get(name.removeprefix("auto_"))
    return name in ("finish", "blocked", "error") and not any(columns[name])
