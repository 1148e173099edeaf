"""Names each header and declaration without a comment, given the folder of Doxygen's XML."""
import sys
from pathlib import Path
from typing import Iterator
from xml.etree import ElementTree


def has_comment(element: ElementTree.Element) -> bool:
    parts = [*element.findall("briefdescription"), *element.findall("detaileddescription")]
    return any(text.strip() for part in parts for text in part.itertext())


def undocumented(folder: Path) -> Iterator[str]:
    for index in ElementTree.parse(folder / "index.xml").iterfind("compound"):
        if index.get("kind") in ("dir", "page") or index.findtext("name", "").endswith(".dox"):
            continue
        compound = ElementTree.parse(folder / f"{index.get('refid')}.xml").find("compounddef")
        file = compound.find("location").get("file")
        for element in (compound, *compound.iter("memberdef"), *compound.iter("enumvalue")):
            if not has_comment(element):
                yield f"{file}: {element.findtext('name') or index.findtext('name')} has no comment"


if __name__ == "__main__":
    sys.exit("\n".join(sorted(set(undocumented(Path(sys.argv[1]))))) or 0)
