"""The results as JSON, and the tables of docs/scoreboard.md."""

import json

from benchmarks.harness import ROOT, geometric_mean, machine
from benchmarks.report import duration, figure
from benchmarks.scoreboard import cells

RESULTS = ROOT / "benchmarks" / "results" / "scoreboard.json"
PAGE = ROOT / "docs" / "scoreboard.md"
MARKER = "<!-- What follows is written by `python -m benchmarks.scoreboard`. -->\n"
HEADER = "| cell | gpulp | against | ratio |\n|---|---|---|---|"
NOTICEABLE = 0.01
WORST = 20


def load(path):
    return json.loads(path.read_text())["cells"] if path.exists() else {}


def record(path, name, row):
    """A line for each cell, so that a partial run changes only its own."""
    row = {key: float(f"{v:.3g}") if isinstance(v, float) else v for key, v in row.items() if v}
    rows = load(path) | {name: row}
    lines = [f"{json.dumps(key)}: {json.dumps(rows[key])}" for key in cells.names() if key in rows]
    path.write_text(
        f'{{"machine": {json.dumps(machine())}, "cells": {{\n' + ",\n".join(lines) + "\n}}\n"
    )


def ratio(row):
    return row["peer_seconds"] / row["seconds"]


def line(name, row):
    if "seconds" not in row:
        ((outcome, cause),) = row.items()
        return f"| `{name}` | {outcome} | {cause} | |"
    ours, theirs, speed = "over " * ("stopped" in row) + duration(row["seconds"]), "", ""
    if "peer" in row:
        mark = " (extrapolated)" if row.get("extrapolated") else ""
        theirs = f"{row['peer']}: {duration(row['peer_seconds'])}{mark}"
        speed = "under " * ("stopped" in row) + f"{figure(ratio(row))}×"
    return f"| `{name}` | {ours} | {theirs} | {speed} |"


def _summary(rows):
    yield "| job | cells | tiny | medium | large | least on large |\n|---|---|---|---|---|---|"
    for job in cells.JOBS:
        own = {name: ratio(row) for name, row in rows.items() if name.split("/")[3] == job}
        sizes = [[own[name] for name in own if name.startswith(size)] for size in cells.PAIRS]
        figures = [geometric_mean(each) if each else None for each in sizes]
        shown = [f"{figure(x)}×" if x else "" for x in (*figures, min(sizes[-1], default=None))]
        yield f"| `{job}` | {len(own)} | {' | '.join(shown)} |"


def write():
    rows = load(RESULTS)
    rated = {name: row for name, row in rows.items() if "peer" in row and "stopped" not in row}
    behind = sorted(
        (name for name in rated if ratio(rated[name]) < 1), key=lambda n: ratio(rows[n])
    )
    losses = [name for name in behind if "work" not in rows[name]]
    slow = [name for name in losses if rows[name]["seconds"] > NOTICEABLE]
    tables = {
        "Behind a peer, where gpulp takes over 10 ms": slow,
        "Behind a peer, within 10 ms": [name for name in losses if name not in slow],
        "Against the work required": [name for name in behind if name not in losses],
        "Refused or stopped": [name for name in rows if name not in rated],
    }
    parts = [
        PAGE.read_text().split(MARKER)[0] + MARKER,
        f"Measured on: {json.loads(RESULTS.read_text())['machine']}. Of {len(rows)} cells, "
        f"{sum('work' not in row for row in rated.values())} ended with a ratio to a peer, and "
        f"gpulp is behind in {len(losses)} of those.\n",
        "### Geometric means\n",
        "\n".join(_summary(rated)) + "\n",
    ]
    for place, (title, names) in enumerate(tables.items()):
        shown = names[: WORST if place in (0, 3) else WORST // 4]
        note = f"The worst {len(shown)} of {len(names)}.\n\n" * (len(shown) < len(names))
        lines = "\n".join(line(name, rows[name]) for name in shown)
        parts += [f"### {title}\n\n{note}{HEADER}\n{lines}\n"] * bool(names)
    PAGE.write_text("\n".join(parts))
