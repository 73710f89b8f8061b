"""The tokens, commands and blocks of a NEXUS file."""

import re
from collections.abc import Iterator
from functools import cache

from phylodsl.core.errors import PhyloError
from phylodsl.core.notes import note
from phylodsl.formats.text import Source

_SPACES = re.compile(r"\s*")
_BRACKET = re.compile(r"[\[\]]")
_BEGIN = r"[ \t]*(?:#nexus\b|begin[ \t]+\w+[ \t]*;)"
_START = re.compile(rf"^(?={_BEGIN})|#nexus\s", re.IGNORECASE | re.MULTILINE)
_NEXT_BLOCK = re.compile(_BEGIN, re.IGNORECASE)
_END = re.compile(r"\s*(?:\[[^\]]*\]\s*)?end(?:block)?\s*;", re.IGNORECASE)
_SHORT_COMMENT = re.compile(r"\[[^\]\n]*\]")
# A quote opens only at the start of a word: the apostrophe of Ts'ixa is a letter.
_TO_MARK = re.compile(r"(?:[^;'\[\n]++|(?<=[^\s(,=){])')*+")
_TO_SEMICOLON = re.compile(r"(?:[^;'\[]++|\[[^\[\]]*+\]|(?<=[^\s(,=)\]])')*+")


def unquoted(token: str) -> str:
    """Tokens keep their quotes, so that a quoted semicolon is never taken for a real one."""
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return token[1:-1].replace(token[0] * 2, token[0])
    return token


def key(token: str) -> str:
    """What is left of a name when NEXUS compares it."""
    return unquoted(token).replace("_", " ").casefold()


@cache
def _word(punctuation: str) -> re.Pattern[str]:
    return re.compile(rf"[^\s\[{re.escape(punctuation)}]*")


@cache
def _quotation(mark: str, lenient: bool) -> re.Pattern[str]:
    apostrophe = r"|(?<=\w)'(?=[a-z])" * lenient
    return re.compile(f"{mark}(?:[^{mark}]++|{mark}{mark}{apostrophe})*+{mark}")


class Scanner:
    def __init__(self, source: Source) -> None:
        self.source, self.text, self.at = source, source.text, 0
        self.block = ""
        """The block being read; empty between blocks."""

    @property
    def place(self) -> str:
        """The file and the line, to start a note."""
        return f"{self.source.name}:{self.source.line(self.at)}"

    def error(self, message: str, hint: str | None = None) -> PhyloError:
        return self.source.error_at(self.at, message, hint)

    def blocks(self) -> Iterator[str]:
        """Each block's name. What the caller leaves unread of a block is skipped."""
        start = _START.search(self.text)
        self.at = start.end() if start else 0
        while token := self._token_between_blocks():
            if token.lower() == "begin":
                self.block = self.token().lower()
                self.token()
                yield self.block
                self._leave_block()

    def _token_between_blocks(self) -> str:
        """Stray text here means nothing, so its quotes open nothing."""
        try:
            first = self.peek()
        except PhyloError as fault:
            note(fault.message)
            return ""
        self.at += len(first)
        return first if first == ";" else first + self._take(_word(";"))

    def _leave_block(self) -> None:
        """Go by semicolons, not tokens, so that no fault in an unwanted block can hide the next."""
        while self.block:
            end = self.text.find(";", self.at) + 1 or len(self.text)
            start = max(self.text.rfind("\n", self.at, end) + 1, self.at)
            if _END.match(self.text, start, end):
                self.at, self.block = end, ""
            elif end == len(self.text) or _NEXT_BLOCK.match(self.text, start):
                self.at = start if end < len(self.text) else end
                self._end_unended()
            else:
                self.at = end

    def _end_unended(self) -> None:
        note(f"{self.place}: the {self.block.upper()} block has no END")
        self.block = ""

    def commands(self) -> Iterator[str]:
        """The name of each command of the block. The caller reads up to its semicolon."""
        while self.block:
            if not self.peek() or _NEXT_BLOCK.match(self.text, self.at):
                self._end_unended()
            elif (command := self.token(";=*(").lower()) in ("end", "endblock"):
                self.block = ""
            elif command != ";":
                yield command

    def token(self, punctuation: str = ";=,", lenient: bool = False) -> str:
        """The next word, quoted text or mark of punctuation. If `lenient`, a quote between letters
        is an apostrophe that its writer forgot to double."""
        if not (first := self.peek()):
            raise self._cut_short()
        if first in "'\"":
            return self._quoted(lenient)
        if first in punctuation:
            self.at += 1
            return first
        word = self._take(_word(punctuation))
        while self.following == "[" and _SHORT_COMMENT.match(self.text, self.at):
            self._comment()  # A comment does not end a word.
            word += self._take(_word(punctuation))
        return word

    def tokens(self, punctuation: str = ";=,") -> list[str]:
        """The rest of the command."""
        return list(iter(lambda: self.token(punctuation, lenient=True), ";"))

    def raw_command(self) -> str:
        """The rest of the command as it is written, with its comments and its semicolon."""
        start = self.at
        while self.following != ";":
            if not self.following:
                raise self._cut_short()
            if not self._take(_TO_SEMICOLON):
                self._comment() if self.following == "[" else self._quoted()
        self.at += 1
        return self.text[start : self.at]

    def rest_of_line(self) -> str:
        """Up to the line's end or a semicolon, with spaces in the place of comments."""
        end = self.text.find("\n", self.at)
        text = self.text[self.at : end if end >= 0 else None]
        if ";" not in text and "[" not in text:
            self.at += len(text)
            return text
        text = self._take(_TO_MARK)
        while (mark := self.following) in ("[", "'"):
            text += " " * len(self._comment()) if mark == "[" else self._quoted()
            text += self._take(_TO_MARK)
        return text

    def next_lines(self, count: int) -> str:
        """That many lines from the next token on, left unread; empty if there are fewer."""
        return self.source.next_lines(self.at, count) if self.peek() else ""

    @property
    def following(self) -> str:
        """The very next letter, be it a space."""
        return self.text[self.at : self.at + 1]

    def peek(self) -> str:
        """Pass spaces and comments, to the first letter of the next token; empty at the end."""
        self._take(_SPACES)
        while (first := self.text[self.at : self.at + 1]) == "[":
            self._comment()
            self._take(_SPACES)
        return first

    def _take(self, pattern: re.Pattern[str]) -> str:
        found = pattern.match(self.text, self.at)
        text = found[0] if found else ""
        self.at += len(text)
        return text

    def _comment(self) -> str:
        start, depth = self.at, 0
        for bracket in _BRACKET.finditer(self.text, start):
            depth += 1 if bracket[0] == "[" else -1
            if not depth:
                self.at = bracket.end()
                return self.text[start : self.at]
        self.at = len(self.text)
        raise self.source.error_at(start, "this comment is never closed", "end it with ]")

    def _quoted(self, lenient: bool = False) -> str:
        mark = self.following
        if not (text := self._take(_quotation(mark, lenient))):
            raise self.error("this quote is never closed", f"end it with {mark}")
        return text

    def _cut_short(self) -> PhyloError:
        return self.error(f"the file is cut short, in its {self.block.upper()} block")


def settings(tokens: list[str]) -> dict[str, str]:
    """`ntax = 4 interleave` is {"ntax": "4", "interleave": ""}."""
    found: dict[str, str] = {}
    name = ""
    for before, token in zip(["", *tokens], tokens, strict=False):
        if before == "=":
            joined = f"{found.get(name, '')} {unquoted(token)}"  # EQUATE may be given twice.
            found[name] = joined.strip()
        elif token != "=":
            found.setdefault(name := token.lower(), "")
    return found


def separated(tokens: list[str], mark: str = ",") -> list[list[str]]:
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == mark:
            groups.append([])
        else:
            groups[-1].append(token)
    return groups


def whole_number(token: str) -> int | None:
    return int(token) if token.isascii() and token.isdigit() and len(token) < 30 else None
