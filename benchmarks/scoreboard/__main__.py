"""Time every public function and command beside its best peer, and write docs/scoreboard.md."""

import argparse
import os
import re
import sys
from pathlib import Path


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.scoreboard", description=__doc__)
    parser.add_argument("cells", nargs="?", default="", help="a pattern, such as large/.*/top_k")
    parser.add_argument(
        "--limit", type=float, default=10, help="seconds for one call (default: 10)"
    )
    parser.add_argument("--one-core", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--into", type=Path, help="a JSON file, in place of the results and page")
    parser.add_argument("--docs-only", action="store_true", help="run nothing")
    options = parser.parse_args()
    os.environ["GPULP_DEVICE"] = "cpu"
    if options.one_core:
        if not options.into:
            parser.error("--one-core needs --into")
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    from benchmarks.scoreboard import cells, page, worker

    names = [name for name in cells.names() if re.search(options.cells, name)]
    if not names:
        parser.error(f"no cell matches {options.cells}")
    path, failed = options.into or page.RESULTS, False
    for name, row in worker.results(
        names * (not options.docs_only), options.limit, options.one_core
    ):
        print(page.line(name, row), flush=True)
        page.record(path, name, row)
        failed |= "failed" in row
    if not options.into:
        page.write()
    sys.exit(failed)


if __name__ == "__main__":
    main()
