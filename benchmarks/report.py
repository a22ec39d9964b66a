"""The docs' tables and chart, made from the JSON results."""

import inspect
import json

from benchmarks.harness import JOBS, ROOT, geometric_mean

RESULTS = ROOT / "benchmarks" / "results"
PAGE = ROOT / "docs" / "benchmarks.md"
CHART = ROOT / "docs" / "images" / "speed.png"
MARKER = "<!-- What follows is written by `python -m benchmarks`. -->\n"


def duration(seconds):
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{figure(seconds / size)} {unit}"
    return f"{figure(seconds * 1e6)} µs"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def ratio(row):
    return row["peer_seconds"] / row["seconds"] if row["peer_seconds"] else None


def against(value, target):
    if target is None:
        return f"{figure(value)}×"
    return f"{figure(value)}× (target {target:.3g}×{'' if value >= target else ', **missed**'})"


def line(row):
    peer = speed = ""
    if row["peer_seconds"]:
        mark = " (extrapolated)" if row["extrapolated"] else ""
        peer = f"{row['peer']}: {duration(row['peer_seconds'])}{mark}"
        speed = against(ratio(row), row["target"])
    peak = f"{row['peak_mib']:,.0f} MiB" if row["peak_mib"] else ""
    return f"| {row['case']} | {duration(row['seconds'])} | {peak} | {peer} | {speed} |"


def summary(job, rows):
    ratios = [ratio(row) for row in rows if ratio(row)]
    if not ratios or (job.mean is None and job.each is None):
        return ""
    mean, least = against(geometric_mean(ratios), job.mean), against(min(ratios), job.each)
    return f"Geometric mean {mean}; least {least}."


def write():
    paths = {name: RESULTS / f"{name}.json" for name in JOBS}
    results = {name: json.loads(path.read_text()) for name, path in paths.items() if path.exists()}
    machines = sorted({result["machine"] for result in results.values()})
    parts = [PAGE.read_text().split(MARKER)[0] + MARKER, f"Measured on: {'; '.join(machines)}.\n"]
    for name, result in results.items():
        parts += [
            f"### `{name}`\n",
            f"{inspect.getdoc(JOBS[name].run)} {summary(JOBS[name], result['rows'])}".strip()
            + "\n",
            "| case | gpulp | peak memory | peer | ratio |\n|---|---|---|---|---|",
            "\n".join(map(line, result["rows"])) + "\n",
        ]
    PAGE.write_text("\n".join(parts))
    _draw(
        {
            JOBS[name].headline: result["rows"]
            for name, result in results.items()
            if JOBS[name].headline
        }
    )


def _draw(headlines):
    from matplotlib.figure import Figure

    chart = Figure(figsize=(8.5, 1 + 0.42 * len(headlines)), layout="constrained")
    axes = chart.subplots()
    for place, rows in enumerate(headlines.values()):
        ratios = [ratio(row) for row in rows if ratio(row)]
        mean = geometric_mean(ratios)
        axes.barh(place, mean - 1, 0.6, left=1, color="#9ecae1")
        axes.plot(ratios, [place] * len(ratios), "|", color="#08519c")
        axes.annotate(f"  {figure(mean)}×", (max(ratios), place), va="center")
    axes.set_yticks(range(len(headlines)), list(headlines))
    axes.set_xscale("log")
    axes.set_xlim(0.6, axes.get_xlim()[1] * 2)
    axes.axvline(1, color="black", linewidth=0.6)
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.set_xlabel("speed-up (bar: geometric mean; marks: cases)")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    CHART.parent.mkdir(exist_ok=True)
    chart.savefig(CHART, dpi=110)
