"""Apostrophes that keep a text as it is, for spreadsheets and for our own reader."""

import re

from phylodsl.formats.tables import headings

_FORMULA = re.compile(r"'*\s*(?:[=+@\t\r]|-.)", re.DOTALL)


def guarded(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a text as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def guarded_note(text: str) -> str:
    """Readers trim cells, so a text with spaces around it stands between two apostrophes."""
    return f"'{text}'" if _is_padded(text) else guarded(text)


def unguarded_note(text: str) -> str:
    return text[1:-1] if text[:1] == "'" == text[-1] and _is_padded(text) else unguarded(text)


def _is_padded(text: str) -> bool:
    inside = text.strip("'")
    return inside != inside.strip()


def guarded_label(label: str) -> str:
    """An apostrophe also keeps a name from being read back as a heading, such as Total."""
    special = not _is_padded(label) and headings.is_special(label.lstrip("'"))
    return "'" + label if special else guarded_note(label)


def unguarded_label(text: str) -> str:
    if text[:1] != "'":
        return text
    special = not _is_padded(text) and headings.is_special(text.lstrip("'"))
    return text[1:] if special else unguarded_note(text)
