"""Runs the scoreboard: Warpfold, a copy and the peers. Prints a table and writes JSON."""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
FRAMEWORKS = {"PyTorch": "torch", "CuPy": "cupy", "JAX": "jax"}

EMBED_ROWS = (
    *("torch-call", "torch-call-rows", "torch-call-backward", "python-call", "cumprod-backward"),
    *("recurrence-backward", "recurrence-backward-bf16", "recurrence-transposed"),
    *("also-cumprod-tangent", "also-batch-norm", "also-batch-norm-bf16"),
    *("recurrence-small-bf16", "also-recurrence-8k-bf16", "also-recurrence-time-first-bf16"),
    *("segment-sum-wide", "segment-sum-wide-bf16", "segment-sum-narrow", "segment-max-training"),
    *("segment-softmax-training", "recurrence-packed"),
    *("traced-recurrence", "jax-recurrence", "matrices-2x2", "matrices-4x4"),
    *("rglru-training", "s5-training", "mamba-forward", "mamba-training", "also-mamba-decode"),
)

SWEEP_FLOOR = 0.4
H100_SWEEP_FLOOR = 0.6
NEIGHBOUR_SHARE = 0.9

Json = dict[str, Any]


def output_of(command: list[str], given: str = "") -> str:
    """What the command prints. Its messages pass through, and its failure is an exception."""
    return subprocess.run(
        command, input=given, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def current_commit() -> str:
    try:
        return output_of(["git", "-C", str(HERE), "describe", "--always", "--dirty"]).strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"


def add_framework(result: Json, name: str) -> None:
    """Each framework gets a process to itself, so that none holds memory that another needs."""
    rows = {row["id"]: row for row in result["rows"] if "bytes" in row and "workload" in row}
    # Warpfold's cap on blocks would not apply to them.
    rows = {row_id: row for row_id, row in rows.items() if "-portable-" not in row_id}
    if not rows or importlib.util.find_spec(FRAMEWORKS[name]) is None:
        return
    print(f"timing {name}", file=sys.stderr)
    workloads = json.dumps({row_id: row["workload"] for row_id, row in rows.items()})
    try:
        measured = json.loads(output_of([sys.executable, str(HERE / "peers.py"), name], workloads))
    except subprocess.CalledProcessError:
        result["versions"][name] = "installed, but it failed to run"
        return
    result["versions"][name] = measured["version"]
    for row_id, microseconds in measured["us"].items():
        rows[row_id]["peer_us"][name] = microseconds
    for row_id, reason in measured["left_out"].items():
        rows[row_id].setdefault("peers_left_out", {})[name] = reason


def add_embed_rows(result: Json, ids: list[str]) -> None:
    if all(map(importlib.util.find_spec, ("torch", "warpfold"))):
        result["rows"] += json.loads(output_of([sys.executable, str(HERE / "embed.py"), *ids]))
    else:
        print(f"left out {', '.join(ids)}: install PyTorch and `pip install .`", file=sys.stderr)


def add_everyday_peer(shapes: list[Json]) -> None:
    if importlib.util.find_spec("torch") is None:
        return
    workloads = json.dumps([shape["workload"] for shape in shapes])
    times = json.loads(output_of([sys.executable, str(HERE / "graph_peer.py")], workloads))
    for shape, microseconds in zip(shapes, times, strict=True):
        shape["peer_us"]["PyTorch"] = microseconds


def mean_share_of_floor(shapes: list[Json], tuning: str = "") -> float:
    times = (shape["tuned_us"][tuning] if tuning else shape["us"] for shape in shapes)
    shares = (shape["floor_us"] / time for shape, time in zip(shapes, times, strict=True))
    return round(statistics.geometric_mean(shares), 3)


def add_everyday_rows(result: Json) -> None:
    shapes = result["everyday"]
    mean, floor = (statistics.geometric_mean(s[key] for s in shapes) for key in ("us", "floor_us"))
    result["rows"].append({"id": "everyday-mean", "us": mean, "floor_us": floor, "peer_us": {}})
    if shapes[0]["peer_us"]:
        worst = min(shapes, key=lambda shape: float(shape["peer_us"]["PyTorch"] / shape["us"]))
        result["rows"].append({**worst, "id": "everyday-worst", "shape": worst["id"]})


def print_everyday(shapes: list[Json], tunings: list[str]) -> None:
    print("everyday shapes, as a geometric mean of their shares of the floor's speed")
    for tuning in ["", *tunings]:
        print(f"{mean_share_of_floor(shapes, tuning):.3f}  {tuning}")
    for shape in shapes:
        if shape.get("speedup", 1) < 1:
            print(f"{shape['speedup']:.2f} of PyTorch's speed: {shape['id']}")


def add_scores(result: Json) -> None:
    for row in result["rows"] + result.get("everyday", []):
        if "floor_us" in row:
            row["floor"] = round(row["floor_us"] / row["us"], 3)
        if row["peer_us"]:
            row["speedup"] = round(min(row["peer_us"].values()) / row["us"], 3)
        if "bytes" in row:
            row["copy"] = round(row["bytes"] / row["us"] / result["copy_bytes_per_us"], 3)


def print_table(result: Json) -> None:
    print(f"{result['gpu']}; a copy moves {result['copy_bytes_per_us'] / 1000:.0f} GB/s")
    print(f"{'row':24}{'time, us':>11}{'of copy':>9}{'speedup':>9}  peers, fastest first")
    for row in result["rows"]:
        peers = sorted(row["peer_us"].items(), key=lambda peer: float(peer[1]))
        listed = ", ".join(f"{name} {microseconds:.2f}" for name, microseconds in peers)
        share = f"{row['copy']:.3f}" if "copy" in row else ""
        speedup = f"{row['speedup']:.2f}" if "speedup" in row else ""
        print(f"{row['id']:24}{row['us']:11.2f}{share:>9}{speedup:>9}  {listed}")
        for tuning, microseconds in row.get("tuned_us", {}).items():
            print(f"{'':24}{microseconds:11.2f}{row['us'] / microseconds - 1:+9.1%}  {tuning}")


def print_neighbours(rows: Json, tunings: list[str]) -> None:
    print(f"neighbours, as shares of copy speed; * is under {NEIGHBOUR_SHARE:.0%} of its row")
    for row_id, row in rows.items():
        for which, tuning in enumerate(["", *tunings]):
            least = NEIGHBOUR_SHARE * row["itself"][which]
            cells = (
                f"{name} {shares[which]:.2f}{'*' if shares[which] < least else ' '}"
                for name, shares in row.items()
            )
            print(f"{row_id:20}{' '.join(cells)} {tuning}")


def print_sweep(shapes: list[Json], tunings: list[str], floor: float) -> bool:
    """Returns whether every shape reaches the floor, with the default tuning."""
    print(f"sweep of {len(shapes)} shapes, as shares of copy speed")
    cases = [key for key in shapes[0] if key != "shape"]
    for case in cases:
        for which, tuning in enumerate(["", *tunings]):
            shares = sorted((shape[case][which], tuple(shape["shape"])) for shape in shapes)
            worst = ", ".join(f"{share:.2f} {shape}" for share, shape in shares[:3])
            print(f"{case:14}median {shares[len(shares) // 2][0]:.2f}, worst {worst}  {tuning}")
    return all(shape[case][0] >= floor for shape in shapes for case in cases)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    build = HERE.parent / "build"
    parser.add_argument("--filter", default="", help="only rows whose id matches this regex")
    parser.add_argument("--output", type=Path, default=build / "scoreboard.json")
    parser.add_argument("--cub-only", action="store_true", help="skip PyTorch, CuPy and JAX")
    parser.add_argument(
        "--tune",
        action="append",
        default=[],
        metavar="NAME=VALUE[,...]",
        help="also time these values of engine/plan/tuning.h; may be repeated",
    )
    parser.add_argument("--seed", type=int, default=1, help="of the everyday shapes")
    parser.add_argument("--program", default=str(build / "warpfold_bench"))
    parser.add_argument("--commit", help="what to record, where git cannot say")
    arguments = parser.parse_args()

    ids = output_of([arguments.program, "--list"]).split() + list(EMBED_ROWS)
    try:
        arguments.rows = [row_id for row_id in ids if re.search(arguments.filter, row_id)]
    except re.error as error:
        parser.error(f"--filter: {error}")
    if not arguments.rows:
        parser.error(f"no row matches '{arguments.filter}'; the rows are {', '.join(ids)}")
    if not os.access(arguments.output.parent, os.W_OK):
        parser.error(f"cannot write to {arguments.output.parent}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    tunings = [f"--tune={tuning}" for tuning in arguments.tune]
    embedded = [row_id for row_id in arguments.rows if row_id in EMBED_ROWS]
    # With no id the program would run every row. The copy is timed in any case.
    native = [row_id for row_id in arguments.rows if row_id not in EMBED_ROWS] or ["copy"]
    try:
        measured = json.loads(
            output_of([arguments.program, f"--seed={arguments.seed}", *tunings, *native])
        )
    except subprocess.CalledProcessError:
        return 1
    result = {"commit": arguments.commit or current_commit(), **measured}
    if not arguments.cub_only:
        for name in FRAMEWORKS:
            add_framework(result, name)
        if embedded:
            add_embed_rows(result, embedded)
        if "everyday" in result:
            add_everyday_peer(result["everyday"])
    if "everyday" in result:
        add_everyday_rows(result)
    add_scores(result)
    print_table(result)
    if "everyday" in result:
        print_everyday(result["everyday"], arguments.tune)
    if "neighbours" in result:
        print_neighbours(result["neighbours"], arguments.tune)
    floor = H100_SWEEP_FLOOR if "H100" in result["gpu"] else SWEEP_FLOOR
    holds = "sweep" not in result or print_sweep(result["sweep"], arguments.tune, floor)
    # Lists of numbers stay on one line.
    text = re.sub(r"\[[\d\s.,]+\]", lambda m: str(json.loads(m[0])), json.dumps(result, indent=1))
    arguments.output.write_text(text + "\n")
    print(f"wrote {arguments.output}", file=sys.stderr)
    if not holds:
        print(f"a shape of the sweep is below {floor} of copy speed", file=sys.stderr)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
