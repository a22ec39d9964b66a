"""Indices as text."""

import dataclasses
import pickle
import random

import numpy as np
import pytest

import gpulp
from gpulp import SAC, SFCN, Index, Katz, LocalPath
from gpulp.centralities import Centrality
from gpulp.specs import arguments


@pytest.mark.parametrize(
    ("text", "index"),
    [
        (" Adamic_Adar ", gpulp.AdamicAdar()),
        ("cosine", gpulp.Salton()),
        ("LP:Epsilon=1e-2", LocalPath(0.01)),
        ("sfcn:hdi:sac:degree:alpha=3", SFCN("hdi", SAC("degree"), alpha=3)),
        ("sfcn:alpha=3:cn:ra", SFCN("cn", "ra", alpha=3)),
        ("sfcn:lp:epsilon=1:lp:epsilon=2", SFCN(LocalPath(1), LocalPath(2))),
        ("sfcn:katz:beta=0.1:ra:beta=2", SFCN(Katz(0.1), "ra", beta=2)),
        ("sfcn:sfcn:cn:ra:alpha=2:aa:alpha=3", SFCN(SFCN("cn", "ra", 2), "aa", 3)),
        ("sfcn:beta=2:cn:katz", SFCN("cn", Katz(), beta=2)),
        ("sac:betweenness:samples=512", SAC(gpulp.Betweenness(samples=512))),
    ],
)
def test_text_and_class_stand_for_each_other(text, index):
    assert Index.of(text) == Index.of(str(index)) == pickle.loads(pickle.dumps(index)) == index
    assert hash(Index.of(text)) == hash(index)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("jacard", "unknown index 'jacard' .closest: 'jaccard'"),
        ("sac", "needs a centrality"),
        ("sac:clustring", "closest: 'clustering'"),
        ("sfcn:cn", "needs an index for c2"),
        ("ra:cn", "one part too many"),
        ("lp:eps=1", "it takes epsilon"),
        ("sfcn:lp:ra:epsilon=1", "unknown keyword"),
        ("lp:epsilon=nan", "finite number"),
        ("lp:epsilon=0,5", "finite number"),
        ("lp:epsilon=1:epsilon=2", "given twice"),
        ("katz:length=2.5", "whole number"),
        ("", "unknown index"),
        (gpulp.Jaccard, r"write Jaccard\(\)"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(gpulp.InputError, match=message):
        Index.of(text)


def test_any_text_gives_an_index_or_an_input_error():
    rng = random.Random(0)
    names = [name for name, cls in Index.registry.items() if cls.__module__.startswith("gpulp")]
    keys = ["alpha", "beta", "epsilon", "length", "samples", "seed", "damping", "name", ""]
    values = ["1", "0.5", "-2", "1e400", "9" * 400, "none", "true", "x", "", "=", "\0"]
    parts = [*names, *Centrality.registry, *["sfcn", "sac"] * 10]
    parsed = 0
    for _ in range(5000):
        words = [
            rng.choice(parts) if rng.random() < 0.7 else f"{rng.choice(keys)}={rng.choice(values)}"
            for _ in range(rng.randint(1, 5))
        ]
        try:
            index = Index.of(":".join(words))
        except gpulp.InputError:
            continue
        assert Index.of(str(index)) == index
        parsed += 1
    assert parsed > 100


def test_any_spec_gives_finite_scores_or_an_input_error():
    rng, edges = random.Random(0), [(0, 1), (1, 2), (2, 0), (2, 3), (3, 4)]
    kinds = [{}, {"weight": [1, 2, 3, 4, 5]}, {"directed": True}, {"bipartite": True}]
    graphs = [gpulp.Graph(edges, device="cpu", **kind) for kind in kinds]
    values = ["0", "1", "3", "0.5", "-2", "1e-300", "1e300", "9" * 30, "none", "successors", "nan"]

    def written(family):
        built_in = [name for name, cls in family.registry.items() if "gpulp" in cls.__module__]
        name = rng.choice([name for name in built_in if name != "learned"])
        parts = [
            written(each.kind) if each.positional else f"{each.name}={rng.choice(values)}"
            for each in arguments(family.registry[name])
            if each.positional or rng.random() < 0.4
        ]
        return ":".join([name, *parts])

    scored = 0
    with gpulp.config_context(kernels=False):
        for _ in range(1500):
            try:
                scores = gpulp.score(rng.choice(graphs), [(0, 3), (1, 4)], written(Index))
            except gpulp.InputError:
                continue
            assert np.isfinite(scores).all()
            scored += 1
    assert scored > 300


def test_an_index_is_frozen_and_may_be_named():
    index = SAC({0: 1.0}, name="mine")
    assert str(index) == "mine"
    with pytest.raises(dataclasses.FrozenInstanceError):
        index.centrality = "degree"


def test_a_built_in_name_cannot_be_taken():
    with pytest.raises(gpulp.InputError, match="built-in"):
        type("Mine", (Index,), {}, names=("aa",))
    type("Jaccard", (Index,), {})
    assert Index.of("jaccard") == gpulp.Jaccard()


@pytest.mark.parametrize("attribute", ["name", "mistyped"])
@pytest.mark.parametrize("spec", ["aa", "l3", "katz", "sac:degree"])
def test_built_in_indices_and_centralities_are_frozen(spec, attribute):
    for part in gpulp.Index.of(spec).walk():
        with pytest.raises(AttributeError, match="cannot assign"):
            setattr(part, attribute, "other")
