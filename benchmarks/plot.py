"""Draws the plots of docs/performance.md from a result file of the scoreboard."""

from __future__ import annotations

import argparse
import json
import math
from pathlib import Path
from typing import Any, cast

from matplotlib.axes import Axes
from matplotlib.figure import Figure

HERE = Path(__file__).resolve().parent
# Colours that stay apart with any common colour blindness, and a marker each.
STYLES = {
    "Warpfold": ("#0072B2", "o"),
    "CUB": ("#D55E00", "s"),
    "PyTorch": ("#009E73", "^"),
    "CuPy": ("#CC79A7", "D"),
    "JAX": ("#E69F00", "v"),
}
PLAIN_SCAN = {
    "scan": True,
    "columns": 1,
    "task": "sum",
    "ragged": "no",
    "strides": "row-major",
    "input": "f32",
    "reverse": False,
    "offset": 0,
}

Json = dict[str, Any]


def plain_scans(result: Json) -> list[Json]:
    """One row for each shape. Of two, the first is the built-in sum with the default engine."""
    by_shape: dict[tuple[int, int], Json] = {}
    for row in result["rows"]:
        work = row.get("workload", {})
        if "copy" in row and PLAIN_SCAN.items() <= work.items():
            by_shape.setdefault((work["length"], work["rows"]), row)
    return [by_shape[shape] for shape in sorted(by_shape)]


def save(result: Json, axes: Axes, title: str, path: Path) -> None:
    axes.axhline(100, color="grey", lw=0.8, ls="--")
    axes.set_xscale("log", base=2)
    axes.set_ylim(0, None)
    axes.set_title(f"{title}, on an {result['gpu'].partition(' (')[0]}")
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure = cast("Figure", axes.figure)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)


def new_axes(x_label: str, y_label: str) -> Axes:
    return Figure(figsize=(8, 4), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)


def draw(result: Json, rows: list[Json], title: str, label: str, path: Path) -> None:
    axes = new_axes(label, "Share of copy speed, %")
    for name, (colour, marker) in STYLES.items():
        lengths, shares = [], []
        for row in rows:
            # A peer's name may go on to say how it was used.
            uses = (row["peer_us"] | {"Warpfold": row["us"]}).items()
            if time := min((us for use, us in uses if use.split()[0] == name), default=None):
                lengths.append(row["workload"]["length"])
                shares.append(100 * row["bytes"] / time / result["copy_bytes_per_us"])
        width = 2.5 if name == "Warpfold" else 1.2
        if lengths:
            axes.plot(lengths, shares, color=colour, marker=marker, ms=4, lw=width, label=name)
    save(result, axes, title, path)


def draw_everyday(result: Json, path: Path) -> None:
    axes = new_axes("Items", "Share of an elementwise kernel's speed, %")
    shapes = result["everyday"]
    items = [math.prod(s["workload"][key] for key in ("rows", "length", "columns")) for s in shapes]
    for name in ("Warpfold", "PyTorch"):
        colour, marker = STYLES[name]
        shares = [100 * s["floor_us"] / s["peer_us"].get(name, s["us"]) for s in shapes]
        axes.scatter(items, shares, s=14, color=colour, marker=marker, label=name)
    save(result, axes, f"Scans and reduces of {len(shapes)} drawn shapes", path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev plot", description=__doc__)
    parser.add_argument("result", type=Path, nargs="?", default=HERE / "results/h200.json")
    parser.add_argument("--into", type=Path, default=HERE.parent / "docs/plots")
    arguments = parser.parse_args()
    result = json.loads(arguments.result.read_text())
    scans = plain_scans(result)
    flat = [row for row in scans if row["workload"]["rows"] == 1]
    whole = [row for row in scans if row["bytes"] > 2**31 * 0.99]
    if not flat or not whole or "everyday" not in result:
        parser.error(f"{arguments.result} has too few rows; run every row of ./dev bench")
    arguments.into.mkdir(parents=True, exist_ok=True)
    draw(result, flat, "A flat scan of f32", "Items", arguments.into / "size.png")
    title = "A scan of 1 GiB of f32 in rows"
    draw(result, whole, title, "Items in a row", arguments.into / "row-length.png")
    draw_everyday(result, arguments.into / "everyday.png")


if __name__ == "__main__":
    main()
