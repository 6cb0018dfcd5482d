"""A model's Markdown, drawn as it streams.

Finished blocks are drawn once. Only the unfinished end is drawn again, and it is kept short, so the cost
grows with the length of the answer and not with its square.
"""

from collections.abc import Iterator
from typing import ClassVar

from markdown_it import MarkdownIt
from markdown_it.token import Token
from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
from rich.markdown import CodeBlock, Heading, ListItem, Markdown, MarkdownElement, TableElement
from rich.segment import Segment
from rich.syntax import Syntax
from rich.table import Table
from rich.text import Text

MAX_UNFINISHED = 2000
MAX_NESTING = 10
#: Every row of the model's is indented, and none of Axiom's questions is.
INDENT = "  "

# Off: what would drop text (HTML, references, escapes), hide an address (images) or give control codes.
_PARSER = (
    MarkdownIt("commonmark", {"html": False})
    .enable(["strikethrough", "table"])
    .disable(["reference", "image", "entity", "autolink", "escape"])
)


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        # No padding, so that the pieces of a long block join up.
        code = self.text.plain.removesuffix("\n")
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True)


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield self.text


class _Table(TableElement):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for table in super().__rich_console__(console, options):
            if isinstance(table, Table):
                table.show_edge = False
                for column in table.columns:
                    column.overflow = "fold"
            yield table


class _Item(ListItem):
    """Keeps the number that the model wrote, which in "42." is the whole answer."""

    label = ""

    @classmethod
    def create(cls, markdown: Markdown, token: Token) -> "_Item":
        item = cls()
        item.label = f" {token.info}{token.markup} "
        return item

    def render_number(
        self, console: Console, options: ConsoleOptions, number: int, last_number: int
    ) -> RenderResult:
        lines = console.render_lines(self.elements, options.update(width=options.max_width - len(self.label)))
        style = console.get_style("markdown.item.number", default="none")
        for at, line in enumerate(lines or [[]]):
            yield from (Segment(" " * len(self.label) if at else self.label, style), *line, Segment.line())


class _Markdown(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = Markdown.elements | {
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
        "list_item_open": _Item,
        "table_open": _Table,
    }


def rows(console: Console, source: str) -> list[list[Segment]]:
    """`source`, which is free of control codes, as indented rows that fit the terminal."""
    width = max(console.width - len(INDENT) - 1, 2)
    drawn = console.render_lines(_renderable(source, width), console.options.update(width=width), pad=False)
    while drawn and not drawn[0]:  # rich puts an empty row before a list or a quote.
        del drawn[0]
    return [[Segment(INDENT), *_trimmed(row), Segment.line()] for row in drawn]


def _renderable(source: str, width: int) -> RenderableType:
    tokens = _PARSER.parse(source)
    if _lacks_room(tokens, width):
        return Text(source.rstrip("\n"), overflow="fold")
    for token in tokens:
        _as_written(token.children or [])
    markdown = _Markdown("", hyperlinks=False)
    markdown.parsed = tokens
    return markdown


def _as_written(inline: list[Token]) -> None:
    """Models end a line where they mean it to end, and emphasise nothing in `2*3*4` or `__init__.py`."""
    literal = []
    for at, token in enumerate(inline):
        if token.type == "softbreak":
            token.type = "hardbreak"
        elif token.tag in ("em", "strong"):
            if token.nesting == 1:
                before = inline[at - 1].content[-1:] if at else ""
                literal.append(
                    token.markup[0] == "_" or (before.isascii() and before.isalnum()) or before in (")", "/")
                )
            if literal[-1] if token.nesting == 1 else literal.pop():
                token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup


def _lacks_room(tokens: list[Token], width: int) -> bool:
    """Whether nesting or columns would squeeze some text out of sight."""
    cells = 0
    for token in tokens:
        cells = 0 if token.type == "tr_open" else cells + (token.type == "th_open")
        if token.level > MAX_NESTING or 3 * token.level + 5 * cells > width:
            return True
    return False


def _trimmed(row: list[Segment]) -> list[Segment]:
    """Without the spaces that pad it, which would be copied along with it."""
    while row and not row[-1].text.strip(" "):
        row.pop()
    return [*row[:-1], Segment(row[-1].text.rstrip(" "), row[-1].style)] if row else row


class Blocks:
    """Splits streamed Markdown into pieces that later text cannot change."""

    def __init__(self) -> None:
        self.unfinished = ""

    def add(self, text: str, *, eager: bool) -> Iterator[tuple[str, bool]]:
        """Each finished piece, and whether it ends a block. Unless `eager`, they wait until they must go."""
        for start in range(0, len(text), MAX_UNFINISHED // 4):
            self.unfinished += text[start : start + MAX_UNFINISHED // 4]
            while len(self.unfinished) > MAX_UNFINISHED:
                yield self._whole_blocks() or self._part_of_block()
        if eager and (piece := self._whole_blocks()):
            yield piece

    def _parsed(self) -> tuple[list[str], list[tuple[Token, int, int]]]:
        """The complete lines, and each token with its first line and the line after its last."""
        lines = [line + "\n" for line in self.unfinished.split("\n")[:-1]]
        return lines, [(t, t.map[0], t.map[1]) for t in _PARSER.parse("".join(lines)) if t.map]

    def _take(self, size: int, reopening: str = "") -> str:
        piece, self.unfinished = self.unfinished[:size], reopening + self.unfinished[size:]
        return piece

    def _whole_blocks(self) -> tuple[str, bool] | None:
        lines, spans = self._parsed()
        starts = [start for token, start, _ in spans if token.level == 0]
        return (self._take(sum(map(len, lines[: starts[-1]]))), True) if len(starts) > 1 else None

    def _part_of_block(self) -> tuple[str, bool]:
        """Cut one overlong block where the rest can stand alone."""
        lines, spans = self._parsed()
        items = [start for token, start, _ in spans if token.type == "list_item_open" and token.level == 1]
        if len(items) > 1:
            return self._take(sum(map(len, lines[: items[-1]]))), False
        # The last complete line stays, as it may be the one that closes the block.
        kept = max(len(lines) - 1, 0)
        reopening = ""
        for token, start, end in spans:
            head = {"fence": 1, "table_open": 2}.get(token.type, 0)
            if head and start + head <= kept < end:
                reopening = "".join(lines[start : start + head])
        if len(reopening) > MAX_UNFINISHED // 4:
            reopening = ""
        size = sum(map(len, lines[:kept]))
        if size <= len(reopening):
            size = self.unfinished.rfind("\n", MAX_UNFINISHED // 2) + 1
            size = size or self.unfinished.rfind(" ", MAX_UNFINISHED // 2) + 1 or MAX_UNFINISHED
            if not reopening and spans and spans[0][0].type == "fence" and len(lines) == 1:
                reopening = lines[0] * (len(lines[0]) < MAX_UNFINISHED // 4)
        return self._take(size, reopening), False
