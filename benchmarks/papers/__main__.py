"""Remake the tables and figures of the SFCN and SAC papers, and write them into the docs."""

import argparse
import json

from benchmarks.harness import ROOT
from benchmarks.inputs import MissingGraph
from benchmarks.papers import sac, sfcn

PAPERS = {"sfcn": sfcn, "sac": sac}
PAGE = ROOT / "docs" / "papers.md"
MARKER = "<!-- What follows is written by `python -m benchmarks.papers`. -->\n"


def results_file(name):
    return ROOT / "benchmarks" / "results" / f"paper-{name}.json"


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--only", choices=[*PAPERS, "docs"], help="keep the other results")
    only = parser.parse_args().only
    for name, paper in PAPERS.items():
        if only in (None, name):
            try:
                results = paper.measure()
            except MissingGraph as cause:
                parser.exit(2, f"{cause}; docs/papers.md says where to get the graphs\n")
            results_file(name).write_text(json.dumps(results) + "\n")
    parts = [PAGE.read_text().split(MARKER)[0] + MARKER]
    for name, paper in PAPERS.items():
        parts += paper.sections(json.loads(results_file(name).read_text()), PAGE.parent / "images")
    PAGE.write_text("\n".join(parts) + "\n")


main()
