"""A progress bar that costs nothing until a call has run for a while."""

import sys
import time
from typing import Any, Self

from gpulp.config import current_config
from gpulp.stopping import checkpoint

QUIET_SECONDS = 1.0


class Progress:
    """Shows the share done and the time left, or with no total the count so far.

    Steps should be of about equal cost. Work that is no longer wanted ends at the next one.
    """

    def __init__(self, label: str | None, total: int | None) -> None:
        self._label, self._total = label, total
        self._started = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def reach(self, done: int) -> None:
        checkpoint()
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._label and time.monotonic() - self._started > QUIET_SECONDS and _wanted():
            from tqdm import tqdm

            share = "{desc} {percentage:3.0f}% |{bar}| {remaining} left"
            layout = "{desc} {n:,} in {elapsed}" if self._total is None else share
            self._bar = tqdm(
                desc=self._label, total=self._total, initial=done, leave=False, bar_format=layout
            )


def _wanted() -> bool:
    wanted = current_config().progress
    return bool(sys.stderr and sys.stderr.isatty()) if wanted is None else wanted
