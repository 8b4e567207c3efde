"""The tests run on a GPU if PyTorch sees one, and otherwise on the emulator."""

import os
import tempfile

import numpy as np
import pytest
import torch

ON_GPU = os.environ.get("WARPFOLD_DEVICE") != "emulator" and torch.cuda.is_available()

# Set before the first call, and for the processes that tests start. The user's cache is left alone.
_cache = tempfile.TemporaryDirectory()
os.environ.setdefault("WARPFOLD_CACHE_DIR", _cache.name)
# PyTorch would reuse a compiled graph although the gradient of an operator in it has changed.
os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.path.join(_cache.name, "inductor")
os.environ["WARPFOLD_DEVICE"] = "cuda" if ON_GPU else "emulator"
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
if not ON_GPU:
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["JAX_NUM_CPU_DEVICES"] = "2"


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU")


def pytest_report_header():
    return f"device: {torch.cuda.get_device_name() if ON_GPU else 'emulator'}"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not ON_GPU:
        pytest.skip("no GPU")
    torch.manual_seed(0)


@pytest.fixture
def device():
    return "cuda" if ON_GPU else "cpu"


@pytest.fixture(params=["numpy", "torch", "cupy", "jax"])
def make(request, device):
    """Makes an array of one framework on the device under test."""
    kind = request.param
    if kind == ("numpy" if device == "cuda" else "cupy"):
        pytest.skip(f"{kind} has no arrays on {device}")
    module = pytest.importorskip("jax.numpy" if kind == "jax" else kind)
    options = {"device": device} if kind == "torch" else {}
    return lambda values, dtype="float32": module.asarray(np.array(values, dtype), **options)
