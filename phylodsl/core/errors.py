"""The one error that users see, and the wording that its hints share."""

from collections import Counter
from collections.abc import Collection, Iterable


class PhyloError(Exception):
    """Bad input or an impossible request. Any other exception is a bug in phylodsl.

    `hint` says what to do. `argument` names the parameter at fault, so that a study can point at
    it. A fault inside a data file starts its message with `file:line`.
    """

    def __init__(self, message: str, hint: str | None = None, argument: str | None = None) -> None:
        super().__init__(message, hint, argument)
        self.message, self.hint, self.argument = message, hint, argument

    def __str__(self) -> str:
        return f"{self.message}\nhint: {self.hint}" if self.hint else self.message


def cause(error: OSError) -> str:
    """`no such file or directory`, to end a sentence."""
    return str(error.strerror).lower()


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    folded = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), folded, n=1)
    return folded[close[0]] if close else None


def listing(items: Iterable[object], most: int = 8) -> str:
    """`a, b, c and 5 more`."""
    words = [str(item) for item in items]
    if len(words) <= most + 1:
        return ", ".join(words)
    return f"{', '.join(words[:most])} and {len(words) - most:,} more"


def require_distinct(names: Collection[str], noun: str, hint: str) -> None:
    if len(set(names)) < len(names):
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise PhyloError(f"repeated {noun}: {listing(repeated)}", hint)


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A hint for an unknown name: the nearest choice, else the choices."""
    choices = list(choices)
    close = nearest(word, choices)
    if close:
        return f"did you mean {close}?"
    return f"choose from {listing(choices, 12)}" if choices else "there are none to choose from"


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    """`1 site`, `2,000 sites`."""
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"
