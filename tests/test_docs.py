"""The manual's examples run as written, its links lead somewhere, and its reference is the API.

The docstrings' examples run as doctests.
"""

import inspect
import re
import shlex
import shutil
from functools import reduce
from importlib.util import find_spec
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import gpulp
from gpulp.cli import program
from tests import dense
from tests.graphs import SHAPES, all_pairs, build

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
    for pattern in ("*.md", "docs/*.md", "examples/*.md")
    for path in sorted(ROOT.glob(pattern))
}
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMANDS = [
    command
    for text in PAGES.values()
    for _, block in BLOCK.findall(text)
    for command in re.findall(r"(?:^|/bin/)gpulp (.*examples/.*)", block, re.MULTILINE)
]
# The reference sets each definition in bold: a name, and its parameters if it is called.
DEFINITIONS = dict(re.findall(r"\*\*`([\w.]+)(\(.*?\))?`\*\*", PAGES["docs/api.md"]))
# Those that users do not call, and so have no signature there.
NOT_CALLED = {"InputError", "Report", "Term"}
# What an example holds, and the optional library that it then needs.
NEEDS = {"dask": "distributed", "plot": "matplotlib"}


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A folder with the examples' data, where they may also write."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def lacking(example):
    missing = [name for sign, name in NEEDS.items() if sign in example and not find_spec(name)]
    if 'backend="gpulp"' in example and "gpulp" not in nx.config.backends:
        missing.append("gpulp to be installed")
    return missing


@pytest.mark.parametrize("page", [page for page, text in PAGES.items() if "```python" in text])
def test_python_examples_run_and_print_what_is_shown(page, clone, capsys):
    names, missing = {"__name__": __name__}, []
    for language, block in BLOCK.findall(PAGES[page]):
        if language == "text":
            assert capsys.readouterr().out.split() == block.split()
        elif language == "python" and lacking(block):
            missing += lacking(block)
        elif language == "python":
            exec(block, names)
    if missing:
        pytest.skip(f"the other examples ran; one needs {missing[0]}")


@pytest.mark.parametrize("command", dict.fromkeys(COMMANDS))
def test_shell_examples_run(command, clone, capsys):
    if missing := lacking(command):
        pytest.skip(f"needs {missing[0]}")
    assert program.run(shlex.split(command, comments=True)) == 0, capsys.readouterr().err


def test_no_example_escapes_by_its_language():
    assert {language for text in PAGES.values() for language, _ in BLOCK.findall(text)} <= {
        *("python", "text", "sh", "")
    }


def anchors(text):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", PAGES[page])):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target.read_text("utf-8")), link


def test_the_readme_lists_every_page():
    assert not [
        page for page in PAGES if page.startswith("docs/") and f"({page})" not in PAGES["README.md"]
    ]


def test_the_reference_has_every_public_name():
    assert {name for name in DEFINITIONS if "." not in name} == {*gpulp.__all__, "LinkFeatures"}


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [(each.name, each.kind, each.default) for each in found if each.name != "self"]


@pytest.mark.parametrize("name", sorted(DEFINITIONS.keys() - NOT_CALLED))
def test_the_reference_has_the_real_signature(name):
    real = reduce(getattr, name.split("."), gpulp)
    assert bool(DEFINITIONS[name]) == callable(real)
    if callable(real):
        written = eval(f"lambda {DEFINITIONS[name][1:-1]}: None", {"Normaliser": gpulp.Normaliser})
        assert parameters(written) == parameters(real)


def damped(adjacency):
    return adjacency * dense.over(1, adjacency.sum(1) ** 2) @ adjacency


def test_the_example_of_a_users_own_index(backend, clone):
    (example,) = (code for _, code in BLOCK.findall(PAGES["docs/indices.md"]) if "class " in code)
    assert len([line for line in example.splitlines() if line]) <= 12
    names = {"__name__": __name__}
    exec(example, names)
    index = names["Damped"](power=2)

    graph, adjacency = build(SHAPES["hubs"], backend), dense.adjacency(SHAPES["hubs"])
    expected = damped(adjacency) * (1 - np.eye(len(adjacency)))
    dense.assert_close(gpulp.score(graph, all_pairs(len(adjacency)), index), expected.ravel())

    unlinked = np.triu(adjacency == 0, 1)
    top = gpulp.top_k(graph, "damped:power=2", k=20)
    assert not adjacency[top.source, top.target].any()
    dense.assert_close(top.score, expected[top.source, top.target])
    dense.assert_close(top.score, np.sort(expected[unlinked])[::-1][:20])

    split, hidden = gpulp.split(graph, 0.2), np.zeros_like(adjacency)
    hidden[*split.test.T] = hidden[*split.test.T[::-1]] = 1
    candidates = np.triu(adjacency == hidden, 1)
    is_link, scores = hidden[candidates], dense.rounded(damped(adjacency - hidden)[candidates])
    (found,) = gpulp.evaluate(split, index, ["auc", "ap"]).table.to_numpy()
    np.testing.assert_allclose(
        found, [roc_auc_score(is_link, scores), average_precision_score(is_link, scores)]
    )
