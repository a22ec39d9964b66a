"""Run the `cuda` tests, where a skip is a failure, and then each GPU job beside its baselines.

Every step is a process of its own, so a crash or a hang costs that step alone. No data file is
needed.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path[0] = str(ROOT)

from benchmarks.gpu.jobs import JOBS, Sizes  # noqa: E402
from gpulp import InputError  # noqa: E402
from gpulp.backends import choose_device  # noqa: E402

TOTAL_SECONDS, TEST_SECONDS, JOB_SECONDS = 470, 200, 90
TESTS = ["-m", "pytest", "-m", "cuda", "-q", "--tb=short", "-p", "no:cacheprovider"]


def run_step(arguments, seconds):
    """How a step ended, and the lines that it printed."""
    environment = os.environ | {"GPULP_REQUIRE_CUDA": "1"}
    options = {
        "cwd": ROOT,
        "env": environment,
        "stdout": subprocess.PIPE,
        "timeout": max(1, seconds),
    }
    try:
        done = subprocess.run([sys.executable, "-u", *arguments], **options)
        status, output = "failed" if done.returncode else "ok", done.stdout
    except subprocess.TimeoutExpired as stopped:
        status, output = "out of time", stopped.stdout or b""
    lines = output.decode().splitlines()
    print(*lines, f"-> {status}", sep="\n", flush=True)
    return status, lines


def main():
    parser = argparse.ArgumentParser("python benchmarks/gpu", description=__doc__)
    parser.add_argument("--output", type=Path, default=ROOT / "benchmarks" / "results" / "gpu.json")
    parser.add_argument("--job", choices=JOBS, help="run one job here, and print its rows")
    options, deadline = parser.parse_args(), time.monotonic() + TOTAL_SECONDS
    try:
        card = choose_device("cuda").model
    except InputError as cause:
        parser.exit(2, f"{cause}\n")
    if options.job:
        for row in JOBS[options.job](Sizes()):
            print(json.dumps(row))
        return
    status, lines = run_step(TESTS, TEST_SECONDS)
    steps = {"tests": {"status": status, "summary": lines[-1:]}}
    for name in JOBS:
        print(f"\n{name}", flush=True)
        seconds = min(JOB_SECONDS, deadline - time.monotonic())
        status, lines = run_step([__file__, "--job", name], seconds)
        steps[name] = {"status": status, "rows": [json.loads(x) for x in lines if x.endswith("}")]}
        results = {"card": card, "cores": os.cpu_count(), "steps": steps}
        options.output.write_text(json.dumps(results, indent=1) + "\n")
    sys.exit(any(step["status"] != "ok" for step in steps.values()))


main()
