"""Features for the user's own model, which must not leak the label."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline

import gpulp
from tests.graphs import SHAPES, all_pairs, build, published

# Its score is 1 for an edge, and 0 for any other pair.
IS_EDGE = "katz:beta=1:length=1"


def edges_and_non_edges(graph):
    missing = np.random.default_rng(0).permutation(list(nx.non_edges(graph)))[: len(graph.edges)]
    pairs = np.vstack([graph.edges, missing])
    return pairs, np.arange(len(pairs)) < len(graph.edges)


def test_a_training_set_hides_each_edge_once(device):
    graph = SHAPES["hubs"]
    X, y = gpulp.training_set(build(graph, device), [IS_EDGE, "pa"])
    assert X.shape == (len(y), 2)
    assert y.sum() == len(graph.edges)
    assert not X[:, 0].any()
    np.testing.assert_array_equal(X, gpulp.training_set(build(graph), [IS_EDGE, "pa"])[0])
    assert not np.array_equal(X, gpulp.training_set(build(graph), [IS_EDGE, "pa"], seed=1)[0])


def test_a_training_set_shows_l3_as_it_is_on_hidden_edges():
    graph = build(published("power"))
    X, y = gpulp.training_set(graph, "l3")
    assert y.mean() == pytest.approx(0.5, abs=0.01)
    assert roc_auc_score(y, X[:, 0]) == pytest.approx(0.6, abs=0.03)
    assert (gpulp.score(graph, graph.edges, "l3") > 0).all()


def test_no_pair_is_scored_on_a_graph_that_holds_it(device):
    features = gpulp.LinkFeatures(build(SHAPES["sparse"], device), [IS_EDGE, "pa"], cv=3)
    for rows in (features.fit_transform(all_pairs(36)), features.transform(all_pairs(36))):
        assert not rows[:, 0].any()
        assert rows[:, 1].any()


def test_non_edges_are_transformed_on_the_whole_graph():
    graph, (pairs, is_edge) = build(SHAPES["hubs"]), edges_and_non_edges(SHAPES["hubs"])
    rows = gpulp.LinkFeatures(graph, ["aa", "l3"]).fit(pairs).transform(pairs)
    expected = gpulp.score(graph, pairs[~is_edge], ["aa", "l3"])
    np.testing.assert_allclose(rows[~is_edge], expected, rtol=1e-9)


def test_the_order_and_direction_of_rows_change_nothing():
    features, (pairs, _) = (
        gpulp.LinkFeatures(build(SHAPES["hubs"]), "ra"),
        edges_and_non_edges(SHAPES["hubs"]),
    )
    np.testing.assert_array_equal(
        features.fit_transform(pairs[::-1, ::-1])[::-1], features.fit_transform(pairs)
    )


def test_a_grid_search_finds_nothing_in_a_random_graph():
    graph = nx.gnm_random_graph(400, 1600, seed=0)
    steps = [("links", gpulp.LinkFeatures(build(graph), "cn")), ("model", LogisticRegression())]
    grid = {"links__indices": [["l3"], ["lp", "aa"]]}
    search = GridSearchCV(Pipeline(steps), grid, scoring="roc_auc", cv=3, error_score="raise")
    search.fit(*edges_and_non_edges(graph))
    assert search.best_score_ < 0.56
    assert search.predict_proba([(0, 1)]).shape == (1, 2)


def test_frames_names_clones_and_pickles():
    graph = gpulp.Graph([("ann", "bob"), ("bob", "cy"), ("cy", "dee")])
    frame = pd.DataFrame({"day": [1, 2], "a": ["ann", "ann"], "b": ["cy", "dee"]}, index=[7, 9])
    features = gpulp.LinkFeatures(graph, ["CN", gpulp.L3()], source="a", target="b")
    fitted = clone(features.set_output(transform="pandas")).fit(frame)
    expected = pd.DataFrame({"CN": [1.0, 0.0], "l3": [0.0, 0.5]}, index=[7, 9])
    pd.testing.assert_frame_equal(fitted.fit_transform(frame), expected)
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(fitted)).transform(frame), expected)
    assert fitted.transform(frame[:0]).shape == (0, 2)
    with pytest.raises(NotFittedError):
        features.transform(frame)


@pytest.mark.parametrize(
    ("options", "pairs", "message"),
    [
        ({"cv": 1}, [(0, 1)], "cv must be at least 2"),
        ({"indices": "jacard"}, [(0, 1)], "unknown index"),
        ({"graph": [(0, 1)]}, [(0, 1)], "must be a gpulp.Graph"),
        ({}, [(0, 1), (0, 99)], "pairs row 1"),
    ],
)
def test_bad_input(options, pairs, message):
    features = gpulp.LinkFeatures(build(SHAPES["cycle"]), "cn").set_params(**options)
    with pytest.raises(gpulp.InputError, match=message):
        features.fit_transform(pairs)
