"""A framework that is too old is named."""

import importlib
import sys

import jax
import pytest
import torch

import warpfold as wf
from warpfold import _frameworks


@pytest.mark.parametrize("version", ["2.4.1+cu121", "1.13.0", "2.4.0a0+git1234"])
def test_an_old_pytorch_is_refused_at_import(monkeypatch, version):
    monkeypatch.setattr(torch, "__version__", version)
    monkeypatch.delitem(sys.modules, "warpfold.torch", raising=False)
    with pytest.raises(ImportError, match=r"needs PyTorch 2\.5 or later, but this is"):
        importlib.import_module("warpfold.torch")


def test_an_old_jax_is_refused_at_its_first_array(monkeypatch):
    monkeypatch.setattr(jax, "__version__", "0.4.9")
    _frameworks._made.cache_clear()
    with pytest.raises(wf.UnsupportedError, match=r"needs JAX 0\.4\.\d+ or later"):
        wf.scan(jax.numpy.ones(3))
