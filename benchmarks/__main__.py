"""Run gpulp beside its peers on the CPU, check the results, and write JSON, tables and a chart."""

import argparse
import dataclasses
import importlib
import json
import os
import pkgutil
import sys

from benchmarks import jobs, report
from benchmarks.harness import JOBS, machine
from benchmarks.inputs import MissingGraph


def run(job):
    rows = []
    for row in job.run():
        rows.append(dataclasses.asdict(row))
        print(report.line(rows[-1]), flush=True)
    print(report.summary(job, rows))
    result = json.dumps({"machine": machine(), "rows": rows}, indent=1)
    (report.RESULTS / f"{job.name}.json").write_text(result + "\n")


def main():
    os.environ["GPULP_DEVICE"] = "cpu"
    for module in pkgutil.iter_modules(jobs.__path__):
        importlib.import_module(f"{jobs.__name__}.{module.name}")
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"default: all of {', '.join(JOBS)}")
    parser.add_argument("--no-docs", action="store_true", help="write only the JSON")
    parser.add_argument("--docs-only", action="store_true", help="run nothing")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")
    for name in [] if options.docs_only else options.jobs or JOBS:
        print(f"\n{name}", flush=True)
        try:
            run(JOBS[name])
        except MissingGraph as cause:
            print(f"skipped: {cause}", file=sys.stderr)
    if not options.no_docs:
        report.write()


main()
