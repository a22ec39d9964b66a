"""A comparison of every kernel of a device with the sparse expressions on the CPU."""

from collections.abc import Callable, Iterator

import numpy as np

from gpulp.backends.adjacency import Adjacency, Array
from gpulp.backends.backend import Backend
from gpulp.backends.cpu.device import CPU
from gpulp.backends.device import Device
from gpulp.backends.normaliser import Normaliser, Similarity

JACCARD = Normaliser(smaller=1.0, larger=1.0, overlap=1.0)
HUB_DEPRESSED = Normaliser(larger=1.0)

# Each check computes an array from a backend and some pairs.
CHECKS: dict[str, Callable[[Backend, Array, Array], Array]] = {
    "overlap": lambda b, u, v: b.overlaps([Similarity(_weight(b))])(u, v),
    "several overlaps": lambda b, u, v: b.overlaps(
        [Similarity(None, JACCARD), Similarity(_weight(b)), Similarity(b.degrees)]
    )(u, v),
    "walks": lambda b, u, v: b.walks(_weight(b), 1.0, 0.5)(u, v),
    "future neighbours": lambda b, u, v: b.xp.stack(
        [
            b.futures(similarity)(u, v)
            for similarity in (
                Similarity(_weight(b)),
                Similarity(None, HUB_DEPRESSED),
                Similarity(None, JACCARD),
            )
        ]
    ),
}

# Two hubs with rows this long reach the kernels that are kept for the heaviest pairs.
HUB_DEGREE = 2100


def faults(device: Device) -> Iterator[tuple[str, str | None]]:
    """Each check's name with what went wrong, or with None if it passed."""
    adjacency, pairs = _sample()
    reference = Backend(CPU, adjacency)
    for name, check in CHECKS.items():
        expected = check(reference, *pairs)
        try:
            with device.activate():
                backend = device.kernels(Adjacency(*map(device.upload, adjacency)))
                found = device.download(check(backend, *map(device.upload, pairs)))
        except Exception as error:  # A broken driver or toolkit can raise anything.
            yield name, f"{type(error).__name__}: {error}"
            continue
        wrong = ~np.isclose(found, expected, rtol=1e-9, atol=1e-12)
        yield name, f"{wrong.sum()} of {wrong.size} values are wrong" if wrong.any() else None


def _weight(backend: Backend) -> Array:
    return 1 / (backend.degrees + 1)


def _sample() -> tuple[Adjacency, Array]:
    """A graph with short, middling and long rows, and pairs among all three."""
    rng = np.random.default_rng(0)
    n_nodes = HUB_DEGREE + 50
    leaves = np.arange(2, HUB_DEGREE + 2)
    edges = np.hstack(
        [
            [leaves * 0, leaves],
            [leaves * 0 + 1, leaves],
            rng.integers(2, 100, (2, 2500)),
            rng.integers(2, n_nodes, (2, 1500)),
        ]
    ).astype(np.int32)
    adjacency, _, _ = Device.build(CPU, edges[0], edges[1], n_nodes)
    pairs = np.hstack([[[0], [1]], (rng.random((2, 40)) ** 4 * n_nodes)]).astype(np.int32)
    return adjacency, pairs
