"""How large a table may be."""

from dataclasses import dataclass

from refusal_lab.errors import BadInput

MB = 1_000_000


@dataclass(frozen=True)
class Limits:
    """The largest table that is read."""

    file_bytes: int = 500 * MB
    unpacked_bytes: int = 1_000 * MB
    """An XLSX file is a ZIP archive, which can unpack to a thousand times its size."""
    rows: int = 2_000_000
    """Also the most trials that a table of counts may add up to."""
    columns: int = 2_000
    cells: int = 50_000_000
    personas: int = 300

    def check_file(self, size: int) -> None:
        if size > self.file_bytes:
            raise BadInput(
                f"The file is larger than the limit of {self.file_bytes / MB:,g} MB. "
                "Split it, or leave out the columns that are not needed."
            )

    def check_unpacked(self, size: int) -> None:
        if size > self.unpacked_bytes:
            raise BadInput(
                f"The workbook unpacks to more than the limit of {self.unpacked_bytes / MB:,g} MB. "
                "Save the one sheet as CSV UTF-8."
            )

    def check_columns(self, columns: int) -> None:
        if columns > self.columns:
            raise BadInput(
                f"The table has more than the limit of {self.columns:,} columns. "
                "Leave out those that are not needed."
            )

    def check_personas(self, personas: int) -> None:
        if personas > self.personas:
            raise BadInput(
                f"The table has {personas:,} personas, more than the limit of {self.personas:,}. "
                "Check that the persona column says who asked, and not which row or image it is."
            )

    def check_shape(self, rows: int, cells: int) -> None:
        if rows > self.rows:
            raise BadInput(f"The table has more than the limit of {self.rows:,} rows. Split it.")
        if cells > self.cells:
            raise BadInput(
                f"The table has more than the limit of {self.cells:,} cells. "
                "Leave out the columns that are not needed."
            )


LIMITS = Limits()
# Room for a study of 5,570 images × 6 personas.
PUBLIC_LIMITS = Limits(
    file_bytes=10 * MB, unpacked_bytes=30 * MB, rows=50_000, cells=1_000_000, personas=50
)
