"""The TAXA block, which other blocks refer to by name or by number."""

from collections import Counter
from functools import cached_property

from phylodsl.core.errors import PhyloError, listing, plural
from phylodsl.core.taxa import taxon_key
from phylodsl.formats.nexus.scanner import Scanner, key, settings, unquoted, whole_number


class Taxa:
    def __init__(self, labels: list[str], title: str = "", fault: PhyloError | None = None) -> None:
        self.labels, self.title = labels, title
        self.fault = fault
        """Raised only if the block is needed."""

    @cached_property
    def _spellings(self) -> tuple[set[str], dict[str, str]]:
        return set(map(taxon_key, self.labels)), {label_key(label): label for label in self.labels}

    def resolve(self, name: str) -> str | None:
        """The name as typed, unless it is a taxon's number or differs from its label in case."""
        typed, folded = self._spellings
        if taxon_key(name) in typed:
            return name
        if (number := whole_number(name)) and number <= len(self.labels):
            return self.labels[number - 1]
        return folded.get(label_key(name))


def label_key(label: str) -> str:
    return taxon_key(label).casefold()


def read_labels(scanner: Scanner) -> list[str]:
    return [unquoted(token) for token in scanner.tokens(";,") if token != ","]


def read_taxa(scanner: Scanner) -> Taxa:
    taxa, promised, at = Taxa([]), None, scanner.at
    for command in scanner.commands():
        if command == "taxlabels":
            at, taxa.labels = scanner.at, read_labels(scanner)
        elif command == "dimensions":
            promised = whole_number(settings(scanner.tokens()).get("ntax", ""))
        elif command == "title":
            taxa.title = key(" ".join(scanner.tokens()))
        else:
            scanner.raw_command()
    if repeated := [label for label, times in Counter(taxa.labels).items() if times > 1]:
        message = f"repeated taxon: {listing(repeated)}"
        taxa.fault = scanner.source.error_at(at, message, "quote names that have spaces")
    elif promised not in (None, len(taxa.labels)):
        message = f"TAXLABELS has {plural(len(taxa.labels), 'name')}, but NTAX is {promised:,}"
        taxa.fault = scanner.source.error_at(at, message, "quote names that have spaces")
    return taxa


def linked(blocks: list[Taxa], link: dict[str, str]) -> Taxa:
    """The TAXA block that a LINK command names, else the last."""
    title = key(link.get("taxa", ""))
    return next((taxa for taxa in blocks if title and taxa.title == title), blocks[-1])
