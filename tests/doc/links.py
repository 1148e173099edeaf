"""Checks that the pages' links lead somewhere, that each name of the library that they mention is in
the source, and that the README lists each page and the reference each operator."""
import re
import sys
from pathlib import Path
from typing import Iterator, Set

from pages import TOP, pages, prose

NAME = re.compile(r"\b(?:flow|FLOW)_(?!\d)\w*[^\W_]\b")
MADE_UP = {"flow_new_thing"}


def anchors(page: Path) -> Set[str]:
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def known_names() -> Set[str]:
    files = [*TOP.glob("include/flow/*.h"), *TOP.glob("src/*/*.[ch]"), *TOP.glob("bench/*.c")]
    return {name for file in files for name in NAME.findall(file.read_text(encoding="utf-8"))}


def complaints(page: Path, names: Set[str]) -> Iterator[str]:
    for link in re.findall(r"\]\(([^):]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{link} leads nowhere"
    if page.parent != TOP and f"(doc/{page.name})" not in prose(TOP / "README.md"):
        yield "the README does not list it"
    for name in sorted(set(NAME.findall(page.read_text(encoding="utf-8"))) - names):
        yield f"the source has no {name}"


def unlisted_operators() -> Set[str]:
    """What returns a flow, but for the tools of operators' authors and for libflow-nats."""
    headers = [h for h in TOP.glob("include/flow/*.h") if h.stem not in ("cold", "operator", "nats")]
    text = "".join(header.read_text(encoding="utf-8") for header in headers)
    operators = set(re.findall(r"^flow_t \*(\w+)\(", text, re.MULTILINE))
    return operators - set(NAME.findall(prose(TOP / "doc/operators.md")))


def main() -> int:
    names = known_names() | MADE_UP
    found = [f"{page.relative_to(TOP)}: {text}" for page in pages() for text in complaints(page, names)]
    found += [f"doc/operators.md: {name} is missing" for name in sorted(unlisted_operators())]
    print("\n".join(found) or f"ok the links and names of {len(pages())} pages")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
