"""Searches through a graph, as sparse expressions for SciPy and CuPy alike."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from gpulp.backends.backend import Backend


class Searches:
    def __init__(self, backend: "Backend") -> None:
        self.backend = backend
