"""Timing one contest between gpulp and its peers."""

import contextlib
import math
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from numba.core import event

import gpulp

# A peer that would need more seconds than this is timed on a sample.
WHOLE_SECONDS = 0.4
SAMPLE_SECONDS = 0.04


@dataclass
class Peer:
    """`start()` prepares, and returns a function of some of the `items`, or with none the result.

    `check(found, result, items)` compares gpulp's result with the peer's.
    """

    name: str
    start: Callable[[], Any]
    check: Callable[[Any, Any, Any], None]
    items: Any = None
    least: int = 16  # the smallest sample


@dataclass
class Contest:
    ours: Callable[[], Any]
    peers: list[Peer]
    before: Callable[[], Any] = lambda: None  # runs untimed ahead of each of gpulp's calls
    is_warm: bool = False  # whether both sides have prepared already
    work: tuple[str, Callable[[], float]] | None = None  # in place of peers, seconds that it takes
    overheads: list[Callable[[], Any]] = field(default_factory=list)  # what every peer does too
    least_runs: int = 1  # of gpulp's call, and of each overhead


class TimeLimit(BaseException):
    pass


class Timer(event.Listener):
    """Stops a call at the limit, which starts again whenever Numba has compiled something."""

    def __init__(self, limit, clock=time.perf_counter):
        self.limit, self.clock, self.compiled = limit, clock, False

    def on_start(self, _):
        signal.setitimer(signal.ITIMER_REAL, 0)

    def on_end(self, _):
        self.compiled = True
        signal.setitimer(signal.ITIMER_REAL, self.limit)

    def once(self, call):
        def stop(*_):
            raise TimeLimit

        previous = signal.signal(signal.SIGALRM, stop)
        try:
            with event.install_listener("numba:compile", self):
                signal.setitimer(signal.ITIMER_REAL, self.limit)
                start = self.clock()
                result = call()
                return self.clock() - start, result
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, previous)

    def best(self, call, before=lambda: None, hopeless=math.inf, least_runs=1):
        """The least time, and the result. A call is repeated less the longer it takes."""
        times = []
        while len(times) < least_runs or (
            sum(times) < (0.6 if len(times) < 3 else 0.05) and len(times) < 30
        ):
            before()
            self.compiled = False
            seconds, result = self.once(call)
            times += [] if self.compiled else [seconds]
            if times and min(times) > hopeless and (len(times) > 1 or times[0] > 0.3):
                break
        return min(times), result

    def peer(self, peer, is_warm, to_beat):
        """Seconds for all the items, the result, and the items that it is for."""
        hopeless = 3 * to_beat + 0.01
        start, run = self.best(peer.start, hopeless=hopeless)
        if peer.items is None:
            return start, run, None
        start, total, size, last = start * (not is_warm), len(peer.items), peer.least, (0, 0.0)
        while 2 * size < total:
            sample = peer.items[total // size // 2 :: total // size]
            seconds, result = self.once(lambda sample=sample: run(sample))
            # The line through the last two samples leaves out the costs that do not grow.
            slope = (seconds - last[1]) / (len(sample) - last[0])
            whole = seconds + slope * (total - len(sample))
            is_sound = last[0] and seconds > max(SAMPLE_SECONDS, 2 * last[1])
            if is_sound and whole > min(max(WHOLE_SECONDS, to_beat), hopeless, self.limit / 2):
                return start + whole, result, sample
            size, last = 4 * size, (len(sample), seconds)
        seconds, result = self.best(lambda: run(peer.items), hopeless=hopeless)
        return start + seconds, result, peer.items

    def contest(self, contest):
        """gpulp's outcome and time, and the best peer's."""
        try:
            if contest.is_warm:
                self.once(contest.ours)
            seconds, found = self.best(contest.ours, contest.before, least_runs=contest.least_runs)
            row = {"seconds": seconds}
        except gpulp.InputError as error:
            return {"refused": str(error)}
        except TimeLimit:
            row, found = {"seconds": self.limit, "stopped": True}, None
        if contest.work and found is not None:
            return row | {"peer": contest.work[0], "peer_seconds": contest.work[1](), "work": True}
        fastest = math.inf
        for peer in contest.peers:
            with contextlib.suppress(TimeLimit):
                to_beat = min(fastest, row["seconds"])
                seconds, result, items = self.peer(peer, contest.is_warm, to_beat)
                if found is not None:
                    peer.check(found, result, items)
                if seconds < fastest:
                    fastest = seconds
                    row |= {"peer": peer.name, "extrapolated": items is not peer.items}
        if "peer" in row:
            more = (self.best(call, least_runs=contest.least_runs) for call in contest.overheads)
            row["peer_seconds"] = fastest + sum(seconds for seconds, _ in more)
        return row
