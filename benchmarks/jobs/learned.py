"""Where the time of `learned` goes: its features, or its model."""

import time
from contextlib import contextmanager
from unittest import mock

import gpulp
from benchmarks import inputs
from benchmarks.accuracy import SEAL, seal_split
from benchmarks.harness import Row, job, process_peak_mib

MILLION_PAIRS = """
import gpulp
from benchmarks import inputs
matrix = inputs.adjacency("com-dblp")
gpulp.score(gpulp.Graph(matrix), inputs.pairs(matrix, "two-hop"), "learned")
"""


@contextmanager
def clocked(owner, name, spent):
    """Add the duration of each call of a method to a list."""
    method = getattr(owner, name)

    def timed(*args, **kwargs):
        start = time.perf_counter()
        result = method(*args, **kwargs)
        spent.append(time.perf_counter() - start)
        return result

    with mock.patch.object(owner, name, timed):
        yield


def shares(graph, call, repeats):
    """The least seconds outside the model and inside it, over runs on a cleared graph."""
    from sklearn.ensemble import HistGradientBoostingClassifier as Model

    # Loads the kernels.
    gpulp.Learned().fit(gpulp.Graph([(0, 1), (1, 2), (2, 3)]))
    runs = []
    for _ in range(repeats):
        graph.clear_cache()
        spent, start = [], time.perf_counter()
        with (
            clocked(Model, "fit", spent),
            clocked(Model, "predict_proba", spent),
            gpulp.config_context(threads=1),
        ):
            call(graph)
        runs.append((time.perf_counter() - start - sum(spent), sum(spent)))
    return tuple(map(min, zip(*runs, strict=True)))


@job("learned-training", each=1)
def training():
    """Training `learned` on the first SEAL split of each graph. All that is not the model (folds,
    negatives and features) stands against fitting the model, with one thread for each."""
    for name in SEAL:
        features, model = shares(seal_split(name, 1).train, gpulp.Learned().fit, repeats=3)
        yield Row(name, features, "fitting the model", model)


@job("learned-large", each=1 / 3)
def large():
    """Training `learned` and scoring 1M two-hop pairs, in a single run with one thread. All that is
    not the model stands against fitting and applying it. Memory is that of the whole process, on
    all cores."""
    matrix = inputs.adjacency("com-dblp")
    pairs = inputs.pairs(matrix, "two-hop")
    features, model = shares(
        gpulp.Graph(matrix), lambda graph: gpulp.score(graph, pairs, "learned"), repeats=1
    )
    yield Row("com-dblp", features, "the model", model, peak_mib=process_peak_mib(MILLION_PAIRS))
