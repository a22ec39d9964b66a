"""Long files, a large graph, and a cluster."""

import functools
import gc
import json
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import gpulp
from benchmarks import inputs
from benchmarks.harness import Row, best, job, process_peak_mib, verify
from benchmarks.inputs import MILLION
from benchmarks.jobs.files import python

COMMAND = "from gpulp.cli.program import run; assert run({}) == 0"


def copying_seconds(pairs, scores, copy):
    """To read one file and to write the rows of another, a group of rows at a time."""
    start = time.perf_counter()
    for _ in pq.ParquetFile(pairs).iter_batches(MILLION):
        pass
    seconds, file = time.perf_counter() - start, pq.ParquetFile(scores)
    with pq.ParquetWriter(copy, file.schema_arrow) as writer:
        for table in map(file.read_row_group, range(file.num_row_groups)):
            seconds += best(functools.partial(writer.write_table, table), repeats=1, warm_up=False)[
                0
            ]
    return seconds


@job("stream", each=0.5)
def stream():
    """`gpulp score -i aa` on com-dblp and 100M two-hop pairs, from a Parquet file to a Parquet
    file, as a whole process. The peer is the time that PyArrow spends only reading the one and
    writing the other. The peak is the process's resident memory, with a target of 1,536 MiB."""
    matrix = inputs.adjacency("com-dblp")
    with tempfile.TemporaryDirectory() as folder:
        edges, pairs, scores, copy = (f"{folder}/{name}.parquet" for name in "abcd")
        columns = ["source", "target"]
        pq.write_table(pa.table(list(matrix.nonzero()), columns), edges)
        with pq.ParquetWriter(pairs, pa.schema(dict.fromkeys(columns, pa.int64()))) as writer:
            for seed in range(100):
                rows = inputs.pairs(matrix, "two-hop", seed=seed)
                writer.write_table(pa.table(list(rows.T), columns))
        run = functools.partial(
            process_peak_mib, COMMAND.format(["score", edges, pairs, "-i", "aa", "-o", scores])
        )
        seconds, peak = best(run, warm_up=False)
        peer = min(copying_seconds(pairs, scores, copy) for _ in range(3))
        last = pq.read_table(scores, columns=["aa"])["aa"]
    assert len(last) == 100 * MILLION
    weights = 1 / np.log(np.maximum(np.diff(matrix.indptr), 2))
    u, v = rows.T
    verify(last[-MILLION:].to_numpy(), (matrix[u].multiply(matrix[v]) @ weights) * (u != v))
    yield Row("100M pairs", seconds, "reading and writing alone", peer, peak_mib=peak)


def resident_mib(field):
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1024


def measure_rmat(scale):
    """Runs in a process of its own. Prints the seconds, work and memory of each step."""
    edges, rng = inputs.rmat(scale), np.random.default_rng(1)
    degrees = gpulp.Graph(edges, nodes=1 << scale).degrees
    workloads = {
        "uniform": rng.choice(np.flatnonzero(degrees), (10 * MILLION, 2)),
        "edge": edges[rng.integers(len(edges), size=10 * MILLION)],
    }
    work = {name: float((1 + degrees[each].min(axis=1)).sum()) for name, each in workloads.items()}
    gpulp.score(gpulp.Graph(edges[:MILLION]), edges[:MILLION], "aa")
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, found = resident_mib("VmRSS"), {}
    seconds, graph = best(lambda: gpulp.Graph(edges), repeats=2, warm_up=False)
    found["building"] = seconds, len(edges), resident_mib("VmHWM") - before
    for name, pairs in workloads.items():
        Path("/proc/self/clear_refs").write_text("5")
        call = functools.partial(gpulp.score, graph, pairs, ["aa", "cn"])
        seconds, scores = best(call, repeats=2, warm_up=False)
        found[f"10M {name} pairs"] = seconds, work[name], resident_mib("VmHWM") - before
        for (u, v), count in zip(pairs[:3], scores[:3, 1], strict=True):
            near = [edges[:, ::-1][edges == end] for end in (u, v)]
            assert count == len(np.setdiff1d(np.intersect1d(*near), [u, v])) * (u != v)
    print(json.dumps([found, (8 * graph.n_edges + 4 * graph.n_nodes) / 2**20]))


@job("rmat-22", each=0.5)
def rmat_22():
    """An R-MAT graph of scale 22, with 64M edges, built from an int64 array and then scored by `aa`
    and `cn`. The peer is the time at scale 19, multiplied by the ratio of the work: rows for
    building, and for pairs the sum of one more than the lower degree. The peak is resident memory
    beyond the input arrays, the graph included, with a target of four times the CSR."""
    code = "from benchmarks.jobs.scale import measure_rmat; measure_rmat({})"
    (small, _), (large, csr) = (json.loads(python("-c", code.format(n))().stdout) for n in (19, 22))
    for case, (seconds, work, peak) in large.items():
        scaled = small[case][0] * work / small[case][1]
        yield Row(f"{case} (CSR: {csr:.0f} MiB)", seconds, "scale 19", scaled, True, peak)


@job("bytes-per-edge")
def bytes_per_edge():
    """What each edge of an R-MAT graph of scale 19 takes beyond the input: in the graph,
    in the graph with `aa` prepared, and at the peak of building. "Expressions" are the array
    operations that build a graph on a GPU, run here by NumPy."""
    edges = inputs.rmat(19)
    weights = np.random.default_rng(0).random(len(edges))
    kinds = {"plain": {}, "directed": {"directed": True}, "weighted": {"weight": weights}}
    for kind, options in kinds.items():
        for way in ("kernels", "expressions"):
            with gpulp.config_context(kernels=way == "kernels"):
                seconds, graph = best(functools.partial(gpulp.Graph, edges, **options), repeats=1)
                gpulp.score(graph, edges[:1000], "aa")
                tracemalloc.start()
                graph = gpulp.Graph(edges, **options)
                gc.collect()
                held, peak = tracemalloc.get_traced_memory()
                gpulp.score(graph, edges[:1000], "aa")
                used = tracemalloc.get_traced_memory()[0]
                tracemalloc.stop()
            each = [f"{size / graph.n_edges:.0f}" for size in (held, used, peak)]
            case = "{}, {}: {} bytes held, {} in use, {} at the peak".format(kind, way, *each)
            yield Row(case, seconds, peak_mib=peak / 2**20)


@job("cluster")
def cluster():
    """Two one-thread Dask workers on this machine against one, and that one against a single
    thread without Dask, on facebook-large. Each time includes sending the graph."""
    from distributed import Client, LocalCluster

    graph = gpulp.Graph(inputs.adjacency("facebook-large"))
    calls = {
        "exact betweenness": lambda **on: gpulp.centrality(graph, "betweenness", **on),
        "recommend, l3": lambda **on: gpulp.recommend(graph, "l3", nodes=graph.nodes[::4], **on),
        "evaluate, 10 splits": lambda **on: gpulp.evaluate(graph, ["aa", "jaccard"], **on).table,
    }
    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Any port, for its metrics.
    with (
        LocalCluster(n_workers=1, **local) as small,
        LocalCluster(n_workers=2, **local) as large,
        Client(small) as one,
        Client(large) as two,
    ):
        for case, call in calls.items():
            timed = functools.partial(best, before=graph.clear_cache, warm_up=False)
            with gpulp.config_context(threads=1):
                alone, expected = timed(call)
            (by_one, first), (by_two, second) = (
                timed(functools.partial(call, client=client)) for client in (one, two)
            )
            for found in (first, second):
                verify(found, expected, 1e-12, 1e-15)
            target = 1.7 if "betweenness" in case else None
            yield Row(f"{case}, two workers", by_two, "one worker", by_one, target=target)
            yield Row(f"{case}, one worker", by_one, "one thread", alone)
