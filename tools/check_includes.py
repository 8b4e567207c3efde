#!/usr/bin/env python3
"""Checks that includes point one way, and that engine/ has no file outside its folders."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# A folder may include itself and those in the rows above it.
LAYERS = (
    ("templates", "engine/include"),
    ("runtime",),
    ("engine/op",),
    ("engine/call",),
    ("engine/compose",),
    ("engine/plan",),
    ("engine/codegen", "engine/manifest"),
    ("engine/run",),
    ("engine/api", "engine/c_api", "engine/cli", "engine/python"),
)
LEVELS = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
SEARCHED = (ROOT, ROOT / "engine/include", ROOT / "templates")


def folder_of(file: Path) -> str | None:
    return next((folder for folder in LEVELS if file.is_relative_to(ROOT / folder)), None)


def faults_of(file: Path) -> Iterator[str]:
    own = folder_of(file)
    if own is None:
        yield "is in none of the folders that tools/check_includes.py lists"
        return
    if file.suffix not in (".h", ".cpp", ".cuh"):
        return
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', file.read_text(), re.MULTILINE):
        found = [place / name for place in (file.parent, *SEARCHED) if (place / name).is_file()]
        other = folder_of(found[0].resolve()) if found else own
        if other != own and (other is None or LEVELS[other] >= LEVELS[own]):
            yield f"includes {name}, which {own} may not use"


def main() -> int:
    files = [file for top in ("engine", "runtime", "templates") for file in (ROOT / top).rglob("*")]
    faults = [
        f"{file.relative_to(ROOT)} {fault}"
        for file in sorted(files)
        if file.is_file()
        for fault in faults_of(file)
    ]
    print(*faults, sep="\n", end="\n" if faults else "", file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
