import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from axiom.cli.chat import markdown
from axiom.cli.chat.markdown import Blocks, rows

CONSOLE = Console(file=io.StringIO(), width=60, force_terminal=True)


def drawn(source):
    lines = rows(CONSOLE, source)
    assert not any(part.style and part.style.link for line in lines for part in line)
    return ["".join(part.text for part in line).removesuffix("\n") for line in lines]


def streamed(source, size=7, eager=False):
    blocks, pieces = Blocks(), []
    for start in range(0, len(source), size):
        pieces += [piece for piece, _ in blocks.add(source[start : start + size], eager=eager)]
        assert len(blocks.unfinished) <= markdown.MAX_UNFINISHED
    return [*pieces, blocks.unfinished]


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("**bold** and `code`", "bold and code"),
        ("[safe](http://evil.test/x)", "safe (http://evil.test/x)"),
        ("![cat](http://evil.test/x)", "!cat (http://evil.test/x)"),
        ("[x]: http://evil.test", "[x]: http://evil.test"),
        ("List<int> <!-- hidden -->", "List<int> <!-- hidden -->"),
        ("&#27;[2J &#x202e; <http://a/%1b>", "&#27;[2J &#x202e; <http://a/%1b>"),
        ("[red]x[/red] :smile:", "[red]x[/red] :smile:"),
        ("42.", " 42."),
        ("2*3*4 = 24, 2**3**2 and *this*", "2*3*4 = 24, 2**3**2 and this"),
        ("__init__.py and src/*/a/*.py", "__init__.py and src/*/a/*.py"),
        (r"\\server\_dir", r"\\server\_dir"),
        ("> " * 25 + "deep", "> " * 25 + "deep"),
    ],
)
def test_nothing_is_hidden_or_obeyed(source, shown):
    assert drawn(source) == ["  " + shown]


def test_a_list_keeps_its_own_numbers():
    assert drawn("1) a\n5) b") == ["   1) a", "   5) b"]


LONG = {
    "paragraphs": lambda n: "".join(f"w{i} is **here**.\n\n" for i in range(n)),
    "one line": lambda n: "".join(f"w{i} " for i in range(n)),
    "code": lambda n: "```python\n" + "".join(f"# w{i} **kept**\n\n" for i in range(n)) + "```\n",
    "list": lambda n: "".join(f"{i + 1}. w{i}\n   - more\n" for i in range(n)),
    "table": lambda n: "|a|b|\n|-|-|\n" + "".join(f"|w{i}|x|\n" for i in range(n)),
}


@pytest.mark.parametrize("kind", LONG)
def test_a_long_block_is_shown_whole_and_once(kind):
    text = "\n".join(row for piece in streamed(LONG[kind](500) + "\n\n*end*") for row in drawn(piece))
    assert re.findall(r"w\d+", text) == [f"w{i}" for i in range(500)]
    assert text.count("**") == (1000 if kind == "code" else 0)
    assert text.endswith("  end")
    assert not set(text) & set("|`")


@pytest.mark.parametrize("kind", LONG)
def test_each_character_is_parsed_a_bounded_number_of_times(kind, monkeypatch):
    parsed, parse = [], markdown._PARSER.parse
    monkeypatch.setattr(markdown._PARSER, "parse", lambda text: parsed.append(len(text)) or parse(text))
    source = LONG[kind](20_000)[:30_000]
    assert len(streamed(source)) > 10
    assert sum(parsed) < 4 * len(source)


PARTS = ["\n", "\n\n", "```", "- ", "1. ", "> ", "# ", "|", "|-|\n", "\t", "    ", "*", "漢" * 40, "x" * 700]


@given(st.lists(st.sampled_from(PARTS), max_size=25).map("".join), st.integers(30, 3000), st.booleans())
def test_every_row_is_indented_and_fits(source, size, eager):
    pieces = streamed(source, size, eager)
    assert "".join(pieces).count("x") >= source.count("x")
    for row in (row for piece in pieces for row in drawn(piece)):
        assert row.startswith("  ")
        assert cell_len(row) < 60
        assert row.isprintable()
