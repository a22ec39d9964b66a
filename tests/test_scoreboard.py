"""The scoreboard's contests check their results, and record a refusal or a stop."""

import time

import pytest

import gpulp
from benchmarks.scoreboard import cells
from benchmarks.scoreboard.timing import Contest, Peer, Timer


@pytest.mark.parametrize("cell", ["tiny/grid/text/top_k/ra", "tiny/hubs/int/evaluate/l3"])
def test_a_cell_has_a_peer_that_agrees(cell):
    assert cell in cells.names()
    assert Timer(60).contest(cells.contest(cell))["peer_seconds"] > 0


def test_a_wrong_result_fails_its_cell():
    contest = cells.contest("tiny/grid/int/top_k/ra")
    contest.ours = cells.contest("tiny/grid/int/top_k/jaccard").ours
    with pytest.raises(AssertionError):
        Timer(60).contest(contest)


def test_a_refusal_and_a_stop_are_results():
    peers = [Peer("nothing", lambda: None, lambda *_: None)]
    assert "refused" in Timer(60).contest(Contest(lambda: gpulp.Graph(3), peers))
    assert Timer(0.2).contest(Contest(lambda: time.sleep(60), peers))["stopped"]
