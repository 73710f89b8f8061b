"""A script's text, places in it, and errors that point at those places."""

from pathlib import Path
from typing import NamedTuple

from phylodsl.display.text import safe, width

_WIDEST = 100


class Span(NamedTuple):
    """Character offsets into a script."""

    start: int
    end: int


class Diagnostic(NamedTuple):
    span: Span | None
    message: str
    hint: str | None = None


class Source(NamedTuple):
    path: Path
    text: str

    @property
    def folder(self) -> Path:
        return self.path.parent

    def excerpt(self, span: Span) -> str:
        return self.text[span.start : span.end]

    def line(self, span: Span) -> int:
        return self.text.count("\n", 0, span.start) + 1

    def render(self, diagnostic: Diagnostic) -> str:
        """The place, the cause, the line with the place marked, and what to do."""
        span, message, hint = diagnostic
        cause, *details = message.split("\n")
        if span is None:
            lines = [f"{self.path}: error: {cause}"]
        else:
            number = self.line(span)
            column = span.start - self.text.rfind("\n", 0, span.start)
            shown, marks = self._marked(span, column - 1)
            lines = [
                f"{self.path}:{number}:{column}: error: {cause}",
                f"  {number} | {shown}",
                f"  {' ' * len(str(number))} | {marks}",
            ]
        lines += [f"  {detail}" for detail in details] + [f"  hint: {hint}"] * bool(hint)
        return "\n".join(safe(line.rstrip()) for line in lines)

    def _marked(self, span: Span, offset: int) -> tuple[str, str]:
        """The part of the line around the span, and carets to put under it."""
        skipped = max(0, offset - _WIDEST + 30)
        start = span.start - offset + skipped
        line = self.text[start : start + _WIDEST + 1].partition("\n")[0].replace("\t", " ")
        before = "…" * bool(skipped)
        at, shown = offset - skipped, line[:_WIDEST]
        left, marked = safe(before + shown[:at]), safe(shown[at : at + span.end - span.start])
        marks = " " * width(left) + "^" * max(1, width(marked))
        return before + shown + "…" * (len(line) > _WIDEST), marks


class ScriptError(Exception):
    """Everything that is wrong with a script or with the call that named it."""

    def __init__(self, source: Source, diagnostics: list[Diagnostic]) -> None:
        self.source = source
        self.diagnostics = sorted(dict.fromkeys(diagnostics), key=lambda each: each.span or (-1, 0))

    def __str__(self) -> str:
        return "\n\n".join(map(self.source.render, self.diagnostics))
