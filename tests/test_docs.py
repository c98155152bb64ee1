"""Every example in the docstrings, the README and the manual runs."""

import doctest
import importlib
import pkgutil
import re
from pathlib import Path

import itlrs
import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
MODULES = [module.name for module in pkgutil.walk_packages(itlrs.__path__, "itlrs.")]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name):
    if name.startswith("itlrs.torch"):
        pytest.importorskip("torch")
    module = importlib.import_module(name)
    assert not doctest.testmod(module, extraglobs={"np": np, "itlrs": itlrs}).failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_pages(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    if "import torch" in text:
        pytest.importorskip("torch")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
