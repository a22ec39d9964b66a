"""What the centralities that are found by iteration share."""

import math

from gpulp.progress import Progress


class Convergence(Progress):
    """Progress as the share of the wanted digits that an iteration has reached."""

    def __init__(self, label: str, tolerance: float) -> None:
        super().__init__(label, 100)
        self._tolerance, self._least = tolerance, 1.0

    def is_reached(self, error: float) -> bool:
        self._least = max(self._tolerance, min(self._least, error))
        self.reach(int(100 * math.log(self._least, self._tolerance)))
        return error <= self._tolerance
