#!/usr/bin/env python3
"""Runs clang-tidy on every C++ file of a build directory, a folder at a time.

Most of clang-tidy's time goes into headers, so the files that share a folder and a target are
joined into one. They are pasted and not included, because some checks see only the main file.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from bisect import bisect_right
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("benchmarks", "engine", "examples", "runtime", "tests")


@dataclass
class Group:
    flags: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)

    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files)


def groups_of(build: Path) -> list[Group]:
    groups: dict[tuple[str, Path], Group] = defaultdict(Group)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        if file.suffix != ".cpp" or not any(file.is_relative_to(ROOT / name) for name in SOURCES):
            continue
        words = shlex.split(entry["command"])
        end = words.index("-o")
        # A file that configures the templates cannot share them with another.
        alone = "#define WF_FEATURE_LEVEL" in file.read_text()
        group = groups[words[end + 1].partition(".dir/")[0], file if alone else file.parent]
        group.flags = group.flags or [*words[1:end], "-iquote", str(file.parent)]
        group.files.append(file)
    return sorted(groups.values(), key=Group.size, reverse=True)


def check(group: Group, joined: Path) -> bool:
    texts = [file.read_text() for file in group.files]
    starts = [0]
    for text in texts:
        starts.append(starts[-1] + text.count("\n"))
    joined.write_text("".join(texts))

    def original_place(match: re.Match[str]) -> str:
        line = int(match[1])
        number = bisect_right(starts, line - 1) - 1
        return f"{group.files[number]}:{line - starts[number]}"

    command = ["clang-tidy", "--quiet", str(joined), "--", *group.flags]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        report = result.stdout + result.stderr
        print(re.sub(rf"{re.escape(str(joined))}:(\d+)", original_place, report), flush=True)
    return result.returncode == 0


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    folders = [ROOT / name for name in sys.argv[2:]] or [ROOT]
    groups = [g for g in groups_of(build) if any(map(g.files[0].is_relative_to, folders))]
    if not groups:
        sys.exit("tidy: no C++ file of that build is in those folders")
    paths = [build / f"joined-{number}.cpp" for number in range(len(groups))]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(check, groups, paths))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
