"""The README and the manual, as the checks of this folder read them."""
import re
from pathlib import Path
from typing import Iterator, List, NamedTuple

TOP = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"^```(\w*)[^\n]*\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    """A fenced block. Its text begins on `line`."""

    language: str
    text: str
    line: int


def pages() -> List[Path]:
    return [TOP / "README.md", *sorted(TOP.glob("doc/*.md"))]


def blocks(page: Path) -> Iterator[Block]:
    text = page.read_text(encoding="utf-8")
    for match in FENCE.finditer(text):
        yield Block(match[1], match[2], text.count("\n", 0, match.start()) + 2)


def prose(page: Path) -> str:
    return FENCE.sub("", page.read_text(encoding="utf-8"))
