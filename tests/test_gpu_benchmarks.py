"""The GPU jobs run and verify at a toy size, so that time on a real card is not lost to slips."""

import pytest

from benchmarks.gpu import jobs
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
