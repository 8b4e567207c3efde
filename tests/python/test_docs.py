"""The guides' code is code that works."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks(guide, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / guide).read_text(), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize(
    ("guide", "language", "program"),
    [
        ("docs/embedding.md", "cpp", "examples/embedding/main.cpp"),
        ("docs/embedding.md", "cmake", "examples/embedding/CMakeLists.txt"),
        ("docs/c-api.md", "c", "tests/consumer/from_c.c"),
    ],
)
def test_a_guide_quotes_the_program_that_is_built(guide, language, program):
    source = " ".join((ROOT / program).read_text().split())
    for block in blocks(guide, language):
        assert " ".join(block.split()) in source


def test_the_python_guide_runs(device):
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block.replace('device="cuda"', f'device="{device}"'), names)
    assert names["result"].rounds == 11
