"""The rows of a sheet of a workbook (xlsx, xls or ods), as texts."""

import io
import zipfile
from collections.abc import Iterator
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from phylodsl.core.errors import PhyloError, listing
from phylodsl.core.notes import note
from phylodsl.formats.text import Source


def workbook_rows(source: Source, chosen: int | str | None) -> Iterator[tuple[int, list[str]]]:
    contents = io.BytesIO(source.contents)
    try:
        if source.start.startswith(b"PK"):
            source.check_size(sum(part.file_size for part in zipfile.ZipFile(contents).infolist()))
        contents.seek(0)
        book = CalamineWorkbook.from_filelike(contents)
        sheet = _choose(source, book, chosen)
    except zipfile.BadZipFile:
        raise source.error(None, "the workbook is damaged or cut short") from None
    except CalamineError as error:
        raise source.error(None, f"this is not a sound workbook: {error}") from None
    rows: Any = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for line, values in enumerate(rows, 1):
        yield line, [value if type(value) is str else _text(value) for value in values]


def _text(value: object) -> str:
    return value.value if isinstance(value, CellError) else str(value).removesuffix(".0")


def _choose(source: Source, book: CalamineWorkbook, chosen: int | str | None) -> CalamineSheet:
    """Unless one is chosen, the first visible sheet that has a table in it."""
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = listing(sheet.name for sheet in sheets)
    for number, about in enumerate(sheets, 1):
        if chosen == number or str(chosen).casefold() == about.name.casefold():
            return book.get_sheet_by_name(about.name, load_merged_cells=False)
    if chosen is not None:
        raise PhyloError(f"{source.name} has no sheet {chosen}", f"choose from {titles}", "matrix")
    for about in sheets:
        if about.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            if sum(len(row) - row.count("") > 1 for row in sheet.to_python(nrows=40)) > 1:
                if len(sheets) > 1:
                    choice = f"matrix = ... chooses among {titles}"
                    note(f"{source.name}: read the sheet {sheet.name}; {choice}")
                return sheet
    raise source.error(None, "no sheet has a table of two rows and two columns or more")
