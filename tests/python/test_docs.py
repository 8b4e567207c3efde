"""The guides' code works and their links resolve. tests/docs/ runs the rest of the C++."""

import re
from pathlib import Path

import pytest
import torch

ROOT = Path(__file__).parents[2]
PAGES = [page.relative_to(ROOT) for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]]

QUOTED = {
    ("docs/embedding.md", "cpp"): "examples/embedding/main.cpp",
    ("docs/embedding.md", "cmake"): "examples/embedding/CMakeLists.txt",
    ("docs/c-api.md", "c"): "tests/consumer/from_c.c",
}
RUN = {
    ("README.md", "python"),
    ("docs/python.md", "python"),
    ("docs/functions.md", "python"),
    ("docs/layers.md", "python"),
}


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


def run(page, device, *, jax=False, **names):
    """Blocks that need JAX run apart from the others, since it may not be installed."""
    for block in blocks(page, "python"):
        if ("import jax" in block) == jax:
            exec(block.replace('device="cuda"', f'device="{device}"'), names)
    return names


def prose(path):
    return re.sub(r"```.*?```", "", path.read_text(), flags=re.DOTALL)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(ROOT / page)):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_no_snippet_is_left_out():
    found = {
        (str(page), language)
        for page in PAGES
        for language in re.findall(r"```(\S+)", (ROOT / page).read_text())
    }
    assert found > RUN
    assert {language for _, language in found - RUN - set(QUOTED)} <= {"cpp", "json", "sh"}


@pytest.mark.parametrize(("guide", "language"), QUOTED)
def test_a_guide_quotes_the_program_that_is_built(guide, language):
    source = " ".join((ROOT / QUOTED[guide, language]).read_text().split())
    for block in blocks(guide, language):
        assert " ".join(block.split()) in source


def test_the_readme_runs(device):
    twos = torch.full((1, 3), 2.0, device=device)
    assert run("README.md", device, gates=twos, terms=twos)["h"].tolist() == [[2, 6, 14]]


def test_the_python_guide_runs(device):
    assert run("docs/python.md", device)["result"].rounds == 11


def test_the_jax_example_runs(device):
    pytest.importorskip("jax")
    assert run("docs/python.md", device, jax=True)["sums"].tolist() == [[1, 2, 3], [1, 2, 3]]


def test_the_guide_to_functions_runs(device):
    assert run("docs/functions.md", device)["gates"].grad.any()
    assert run("docs/functions.md", device, jax=True)["powers"][-1].tolist() == [[1, 5], [0, 1]]


def test_the_guide_to_layers_runs(device):
    names = run("docs/layers.md", device)
    assert names["A"].grad.any()
    torch.testing.assert_close(names["token"], names["y"][:, 2:3])
