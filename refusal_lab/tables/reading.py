"""Opening a table from a path, an upload or a DataFrame."""

import re
from pathlib import Path, PurePath

import pandas as pd

from refusal_lab.errors import BadInput
from refusal_lab.tables import formats
from refusal_lab.tables.cells import quote
from refusal_lab.tables.layout import Sheet, arrange
from refusal_lab.tables.limits import LIMITS, Limits
from refusal_lab.tables.table import Table

_OTHER_FORMATS = (".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".sav", ".dta", ".pdf", ".docx")
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*)?\{\s*"')


def read_table(path: Path | str, limits: Limits = LIMITS) -> Table:
    """The table in a CSV, TSV, XLSX or JSON Lines file."""
    path = Path(path).expanduser()
    try:
        limits.check_file(path.stat().st_size)
        with path.open("rb") as file:
            data = file.read(limits.file_bytes + 1)  # A pipe does not tell its size.
    except OSError as error:
        raise BadInput(f'"{path}" cannot be read: {error.strerror}.') from None
    return parse_table(data, path.name, limits)


def parse_table(data: bytes, name: str, limits: Limits = LIMITS) -> Table:
    """The table in an upload. Nothing is written to disk."""
    limits.check_file(len(data))
    try:
        return Table.recognised(name, _sheet(data, name, limits), limits)
    except UnicodeDecodeError:
        raise BadInput(
            f"{quote(name)} is not UTF-8 text. Save it again with that encoding "
            '(in Excel, as "CSV UTF-8") or as XLSX.'
        ) from None


def table_from_frame(frame: pd.DataFrame, limits: Limits = LIMITS) -> Table:
    """The table in a DataFrame, which is left as it is."""
    limits.check_shape(len(frame), frame.size)
    return Table.recognised("DataFrame", arrange(formats.frame_rows(frame), limits), limits)


def _sheet(data: bytes, name: str, limits: Limits) -> Sheet:
    suffix = PurePath(name).suffix.casefold()
    if suffix in _OTHER_FORMATS:
        raise BadInput(f"{suffix} files cannot be read. Save the table as XLSX or CSV UTF-8.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadInput(
            "The workbook has a password, or is in Excel's old format. "
            "Save it as XLSX without a password, or as CSV UTF-8."
        )
    if data.startswith(b"PK\x03\x04"):
        rows, notes = formats.workbook_rows(data, limits)
        return arrange(rows, limits, titled=True, notes=notes)
    if suffix in (".jsonl", ".ndjson", ".json") or _JSON_START.match(data):
        return arrange(formats.json_rows(data, limits), limits)
    return arrange(formats.delimited_rows(data), limits, titled=True, delimited=True)
