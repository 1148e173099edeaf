#!/usr/bin/env python3
"""report.py FOLDER: sums up gcov's counts for src/ over the builds in FOLDER, and lists the lines
that never ran in FOLDER/missed.txt. Fails below the required share."""
import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

REQUIRED = 95
TOP = Path(__file__).resolve().parents[2]


def read_counts(builds):
    """Whether each (file, line) ran. An inline function's line counts if any copy of it did."""
    ran = defaultdict(bool)
    notes = sorted(builds.glob("*/src/*/*.gcno"))
    output = subprocess.run(["gcov", "--json-format", "--stdout", *notes], check=True, text=True,
                            capture_output=True).stdout
    for unit in map(json.loads, output.splitlines()):
        for file in unit["files"]:
            path = Path(unit["current_working_directory"], file["file"]).resolve()
            if path.is_relative_to(TOP / "src"):
                for line in file["lines"]:
                    ran[path.relative_to(TOP), line["line_number"]] |= line["count"] > 0
    return ran


def print_share(name, lines):
    share = 100 * sum(lines) / len(lines)
    print(f"{name:14} {sum(lines):5} of {len(lines):5} lines {share:5.1f}%")
    return share


def main():
    builds = Path(sys.argv[1])
    ran = read_counts(builds)
    with open(builds / "missed.txt", "w") as missed:
        for path, number in sorted(place for place in ran if not ran[place]):
            text = (TOP / path).read_text().split("\n")[number - 1]
            print(f"{path}:{number}: {text.strip()}", file=missed)
    for layer in sorted({path.parent for path, _ in ran}):
        print_share(str(layer), [hit for (path, _), hit in ran.items() if path.parent == layer])
    share = print_share("src", list(ran.values()))
    print(f"The lines that never ran are in {missed.name}")
    return f"That is less than {REQUIRED}%." if share < REQUIRED else 0


if __name__ == "__main__":
    sys.exit(main())
