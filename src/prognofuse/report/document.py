"""A report as sections of text, tables and figures, worded once and written in three formats."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeVar

from prognofuse.drawing.sheet import Sheet
from prognofuse.report.language import Language
from prognofuse.report.references import split_at_citations

Tone = Literal["good", "fair", "poor", "neutral"]
# Keys of tables and figures to "Table 2 and Figure S3", without brackets; "" if none exists.
Cite = Callable[..., str]


@dataclass(frozen=True)
class Paragraph:
    """The kind "authors" asks for what only they can write, and stands in the Word files alone."""

    text: str
    kind: Literal["body", "heading", "formula", "reference", "authors"] = "body"
    lead: str = ""  # A heading that runs into the text, as in an abstract.


@dataclass(frozen=True)
class Answer:
    """One question of the verdict. The answer is in words, so colour is never the only signal."""

    question: str
    answer: str
    reason: str
    tone: Tone
    state: str = ""  # Its code, by which the paper words the same conclusion.
    fault: str = ""  # For the paper: where the risks are wrong, unless that is evident.


@dataclass(frozen=True)
class Verdict:
    answers: Sequence[Answer]


@dataclass(frozen=True)
class Notice:
    """Something the reader should know before relying on the numbers."""

    text: str
    serious: bool = False
    code: str = ""


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    kind: Literal["plain", "strong", "indented", "band"] = "plain"  # A band spans the table.


@dataclass(frozen=True, eq=False)
class Table:
    """The workbook holds every row; the page and the Word file stop after `limit` rows."""

    key: str
    title: str
    header: Sequence[str]
    rows: Sequence[Row]
    note: str = ""
    text_columns: int = 1  # The columns after these hold numbers.
    limit: int = 60

    @property
    def is_prose(self) -> bool:
        """Whether it is mostly text, so that a narrow page can stack each row's cells."""
        return self.text_columns > max(1, len(self.header) / 2)

    @property
    def shown(self) -> Sequence[Row]:
        """The first rows, never ending inside a group or on its band."""
        end = self.limit
        while end < len(self.rows) and (
            self.rows[end].kind == "indented" or self.rows[end - 1].kind == "band"
        ):
            end += 1
        return self.rows[: min(end, 2 * self.limit)]


@dataclass(frozen=True, eq=False)
class Figure:
    key: str
    title: str
    reading: str  # How to read it, for the page.
    draw: Callable[[], Sheet]
    legend: str = ""  # What is shown, for a journal. It follows the title in the Word files.


Exhibit = Table | Figure
Block = Paragraph | Verdict | Notice | Exhibit
_Exhibit = TypeVar("_Exhibit", bound=Exhibit)


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    blocks: Sequence[Block]
    new_page: bool = False  # In Word.


@dataclass(frozen=True)
class WordFile:
    title: str
    sections: Sequence[Section]


@dataclass
class Document:
    """The page's sections hold every table and figure; the Word files share them out."""

    language: Language
    title: str
    subtitle: str
    facts: Sequence[tuple[str, str]]  # Value and label, under the title.
    sections: list[Section] = field(default_factory=list)
    manuscript: WordFile | None = None  # Without one, Word gets the page's sections.
    supplement: WordFile | None = None
    cited: Sequence[Exhibit] = ()  # In the order of their first citation in the manuscript.
    main: Collection[Exhibit] | None = None  # The manuscript's own; the others are numbered S1 on.
    references: dict[str, int] = field(default_factory=dict)  # The number of each work cited.

    def add(self, key: str, blocks: Iterable[Block]) -> None:
        """Append a section, unless it would be empty."""
        if listed := list(blocks):
            self.sections.append(Section(key, self.language(f"section.{key}"), listed))

    @property
    def blocks(self) -> Iterator[Block]:
        return (block for section in self.sections for block in section.blocks)

    @property
    def tables(self) -> list[Table]:
        return [block for block in self.blocks if isinstance(block, Table)]

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]

    def find(self, *keys: str) -> list[Exhibit]:
        """Whichever tables and figures exist under these keys."""
        exhibits: list[Exhibit] = [*self.tables, *self.figures]
        return [block for block in exhibits if block.key in keys]

    def is_supplementary(self, block: Exhibit) -> bool:
        return self.main is not None and block not in self.main

    def position(self, block: Exhibit) -> int:
        """Among its kind in its own Word file: those cited come first, then the page's order."""
        peers = [
            peer
            for peer in dict.fromkeys([*self.cited, *self.tables, *self.figures])
            if type(peer) is type(block)
            and self.is_supplementary(peer) == self.is_supplementary(block)
        ]
        return 1 + peers.index(block)

    def in_order(self, blocks: Iterable[_Exhibit]) -> list[_Exhibit]:
        """The manuscript's before the supplement's, and tables before figures."""
        return sorted(
            blocks,
            key=lambda b: (self.is_supplementary(b), isinstance(b, Figure), self.position(b)),
        )

    def number(self, block: Exhibit, digits: int = 1) -> str:
        """'3' or 'S12', the same in every format."""
        return f"{'S' if self.is_supplementary(block) else ''}{self.position(block):0{digits}d}"

    def label(self, block: Exhibit) -> str:
        """'Table 3' or 'Figure S2'."""
        kind = "table" if isinstance(block, Table) else "figure"
        key = f"paper.supplementary.{kind}" if self.is_supplementary(block) else f"layout.{kind}"
        return self.language(key, n=self.position(block))

    def cite(self, *keys: str) -> list[str]:
        """The labels of whichever tables and figures exist under these keys."""
        return [self.label(block) for block in self.in_order(self.find(*keys))]

    def note(self, table: Table, *, in_paper: bool = False) -> str:
        """A table's note, saying so if rows were left to the workbook."""
        key = "paper.cut" if in_paper else "layout.cut"
        cut = self.language(key) if len(table.shown) < len(table.rows) else ""
        return self.language.sentences(table.note, cut)

    def numbered(self, text: str) -> str:
        """Text with the numbers of the works that it cites."""
        space = self.language("layout.space")
        runs = split_at_citations(text, self.references)
        return "".join(words + space + mark if mark else words for words, mark in runs)
