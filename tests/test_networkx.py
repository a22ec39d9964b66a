"""gpulp as a NetworkX backend."""

import os
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from pathlib import Path

import networkx as nx
import pytest

from gpulp.integrations import networkx as backend
from tests.graphs import SHAPES

ROOT = Path(__file__).parents[1]
LINKS = nx.algorithms.link_prediction.__all__
CENTRALITIES = sorted(set(backend.__all__) - {*LINKS, "convert_from_nx", "convert_to_nx"})
THEIR_TESTS = [
    *(f"tests.test_{name}" for name in ("link_prediction", "cluster", "core")),
    *(
        f"centrality.tests.test_{name}_centrality"
        for name in ("degree", "closeness", "harmonic", "betweenness", "eigenvector")
    ),
    "link_analysis.tests.test_pagerank",
]


def ours(name, graph, *arguments, **options):
    return getattr(backend, name)(backend.convert_from_nx(graph), *arguments, **options)


@pytest.fixture
def network():
    graph = nx.relabel_nodes(SHAPES["hubs"], lambda node: f"n{node}" if node % 2 else node)
    nx.set_node_attributes(graph, {node: at % 3 for at, node in enumerate(graph)}, "community")
    return graph


@pytest.mark.parametrize("name", LINKS)
def test_link_prediction_gives_the_same_rows(name, network, device, monkeypatch):
    monkeypatch.setenv("GPULP_DEVICE", device)
    for pairs in (None, list(network.edges)):
        found, expected = list(ours(name, network, pairs)), list(getattr(nx, name)(network, pairs))
        assert [row[:2] for row in found] == [row[:2] for row in expected]
        assert [row[2] for row in found] == pytest.approx([row[2] for row in expected])


@pytest.mark.parametrize("name", CENTRALITIES)
def test_centralities_give_the_same_values(name, network):
    assert ours(name, network) == pytest.approx(getattr(nx, name)(network), abs=1e-4)


def test_a_node_paired_with_itself_gets_networkx_s_answer():
    assert list(ours("jaccard_coefficient", nx.path_graph(3), [(1, 1)])) == [(1, 1, 1.0)]


@pytest.mark.parametrize(
    ("name", "graph", "options"),
    [
        ("adamic_adar_index", nx.Graph([(0, 1), (1, 1)]), {}),
        ("degree_centrality", nx.DiGraph([(0, 1)]), {}),
        ("pagerank", nx.les_miserables_graph(), {}),
        ("pagerank", nx.path_graph(3), {"alpha": 0.5}),
        ("betweenness_centrality", nx.path_graph(3), {"k": 2}),
    ],
)
def test_what_would_differ_is_declined(name, graph, options):
    with pytest.raises(NotImplementedError, match="gpulp leaves"):
        ours(name, graph, **options)


def test_networkx_s_own_tests_pass(tmp_path):
    """A call that the backend declines counts as an expected failure there."""
    group = "networkx.backends"
    if not metadata.entry_points(group=group, name="gpulp"):  # A checkout that is not installed.
        target = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]
        (record := tmp_path / "gpulp-0.dist-info").mkdir()
        (record / "METADATA").write_text("Name: gpulp\nVersion: 0\n")
        (record / "entry_points.txt").write_text(f"[{group}]\ngpulp = {target[group]['gpulp']}\n")
    modules = [f"networkx.algorithms.{name}" for name in THEIR_TESTS]
    settings = {"NETWORKX_TEST_BACKEND": "gpulp", "PYTHONPATH": f"{ROOT}{os.pathsep}{tmp_path}"}
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", *modules],
        cwd=tmp_path,
        env=os.environ | settings,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-3000:]
    passed, declined = re.search(r"(\d+) passed.* (\d+) xfailed", done.stdout).groups()
    assert int(passed) > 100 and int(declined) > 0
