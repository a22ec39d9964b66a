"""The GPU jobs run and verify at a toy size, so that time on a real card is not lost to slips."""

import json

import pytest

from benchmarks.gpu import jobs, steps
from tests.emulator import cupy

TOY = jobs.Sizes(200, 2000, "rmat-4", *["rmat-5"] * 3, use_files=False)


@pytest.mark.parametrize("name", jobs.JOBS)
def test_each_job_under_the_emulator(name, emulated, monkeypatch):
    monkeypatch.setattr(jobs, "best", lambda call, **options: (0.0, call()))
    monkeypatch.setattr(cupy.pool, "set_limit", lambda size: None, raising=False)
    jobs.both_graphs.cache_clear()
    cases = [row["case"] for row in jobs.JOBS[name](TOY)]
    jobs.both_graphs.cache_clear()
    assert len(set(cases)) == len(cases) > 0


def test_a_failing_step_costs_only_itself(emulated, monkeypatch, tmp_path):
    def python(code):
        return [*steps.PYTHON, "-c", code]

    row = json.dumps({"case": "x", "seconds": 1})
    commands = {
        "crash": (python(f"print({row!r}); raise SystemExit(3)"), 60),
        "hang": (python("import time; time.sleep(60)"), 1),
        "absent": (["no-such-sanitizer"], 60),
        "fine": (python("print('3 passed')"), 60),
    }
    monkeypatch.setattr(steps, "STEPS", commands)
    assert steps.main(["--output", str(tmp_path / "gpu.json")]) == 1
    found = json.loads((tmp_path / "gpu.json").read_text())["steps"]
    assert [step["status"] for step in found.values()] == [
        *("failed", "out of time", "no-such-sanitizer is not installed", "ok")
    ]
    assert (found["crash"]["rows"], found["fine"]["summary"]) == ([json.loads(row)], ["3 passed"])
