"""scan, reduce, select and iterate_until, on each kind of array."""

import copy
import logging
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

import warpfold as wf

AFFINE = wf.Op(
    state={"a": "f32", "b": np.float32},
    identity="{1, 0}",
    combine="return {l.a * r.a, r.a * l.b + r.b};",
)
HALVING = wf.Loop(
    inputs="start",
    outputs="x",
    constants=[wf.Field("kDivisor", fallback=2)],
    reductions=[wf.Reduction("largest", "max")],
    before="for (i64 i : this_grid().strided(x.size())) x[i] = start[i];",
    steps="for (i64 i : this_grid().strided(x.size())) largest.add(x[i] /= kDivisor);",
    condition="return largest.total() == 0;",
)


def test_a_scan_gives_the_callers_kind_of_array(make):
    x = make([[1, 2, 3], [4, 5, 6]])
    y = wf.scan(x)
    assert type(y) is type(x)
    assert y.dtype == x.dtype
    assert y.tolist() == [[1, 3, 6], [10, 15, 21]]
    assert wf.scan(x.T, "prod", axis=-1).tolist() == [[1, 4], [2, 10], [3, 18]]
    assert x.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_every_partition_and_option(make):
    x = make([1, 2, 3, 4, 5], "int32")
    y, total = wf.scan(x, block_size=2, exclusive=True, init=10, return_total=True)
    assert (y.tolist(), total.tolist()) == ([10, 11, 10, 13, 10], [13, 17, 15])
    offsets = make([1, 3, 3, 4], "int32")
    assert wf.scan(x, offsets=offsets, reverse=True).tolist() == [0, 5, 3, 4, 0]
    assert wf.reduce(x, offsets=offsets, init=make([1, 2, 3], "int32")).tolist() == [6, 2, 7]
    assert wf.scan(x, flags=make([0, 0, 1, 0, 1], "bool")).tolist() == [1, 3, 3, 7, 5]
    assert wf.scan(make([200, 100], "uint8"), dtype="int32").tolist() == [200, 300]
    assert wf.scan(make([200, 100], "uint8"), dtype="uint8").tolist() == [200, 44]
    assert wf.reduce(make([1, 0, 1], "bool")).tolist() == 2
    assert wf.scan(make([])).tolist() == []


def test_a_reduce_has_numpys_shapes_and_the_operators_outputs(make):
    x = make([[1, 9, 2], [7, 3, 2]])
    first, second = wf.reduce(x), wf.reduce(x, "max")
    assert (first.shape, first.tolist(), second.tolist()) == ((), 24, 9)
    assert wf.reduce(x, axis=(0, -1), keepdims=True).tolist() == [[24]]
    values, places = wf.reduce(x, "max_with_index", axis=1)
    assert (values.tolist(), places.tolist()) == ([9, 7], [1, 0])
    variance = wf.reduce(x, "var", axis=0, parameters={"correction": np.int8(1)})
    assert variance.tolist() == [18, 18, 0]


def test_a_users_operator(make):
    gains, h = wf.scan((make([2, 0, 3]), make([1, 1, 1])), AFFINE)
    assert (gains.tolist(), h.tolist()) == ([2, 0, 0], [1, 1, 4])


def test_select(make):
    x = make([0, 5, -7, 0, 2])
    assert wf.select(x).tolist() == [5, -7, 2]
    kept, places = wf.select(x, x > 1, return_indices=True)
    assert (kept.tolist(), places.tolist()) == ([5, 2], [1, 4])
    assert [part.tolist() for part in wf.select((x, -x), x > 1)] == [[5, 2], [-5, -2]]
    far = wf.Predicate(inputs="x", keep="return fabs(x) > reach;", parameters="reach")
    kept, count = wf.select(x, far, parameters={"reach": 1.5}, capacity=2)
    assert (kept.tolist(), int(count)) == ([5, -7], 3)


def test_iterate_until(make):
    arguments = {"start": make([3, 1024, 9], "int32"), "x": wf.Zeros(3, "int32")}
    result = wf.iterate_until(HALVING, arguments, blocks=2, threads=32)
    assert (result.rounds, result.converged) == (11, True)
    result = wf.iterate_until(HALVING, arguments, max_rounds=2, blocks=2, threads=32)
    assert (result.rounds, result.converged) == (2, False)
    assert result.outputs["x"].tolist() == [0, 256, 2]


def test_out_is_written_in_place_unless_it_is_read_only(make):
    a, b = make([2, 0, 3]), make([1, 1, 1])
    if "jax" in type(a).__module__:
        with pytest.raises(wf.InvalidArgumentError, match=r"out\[1\] is read-only"):
            wf.scan((a, b), AFFINE, out=(None, b))
    else:
        assert wf.scan((a, b), AFFINE, out=(None, b))[1] is b
        assert b.tolist() == [1, 1, 4]


def test_autograd_notices_a_tensor_that_was_overwritten(device):
    weight = torch.ones(3, device=device, requires_grad=True)
    x = torch.ones(3, device=device)
    loss = (weight * x).sum()
    wf.scan(x, out=x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_what_is_refused_is_named(device):
    x = torch.ones(4, device=device)
    emulator = wf.Engine("emulator")
    frozen = np.ones(4)
    frozen.flags.writeable = False
    record = np.zeros(4, [("a", "f4"), ("b", "u1")])
    cases = [
        (lambda: wf.scan(np.ones(4), engine=wf.Engine()), "x is in host memory"),
        (lambda: wf.scan(np.ones(4), out=frozen, engine=emulator), "out is read-only"),
        (lambda: wf.scan(np.ones(4, ">f4"), engine=emulator), "x has the unsupported type >f4"),
        (lambda: wf.scan(record["a"], engine=emulator), "x has strides"),
        (lambda: wf.scan(np.ma.ones(4), engine=emulator), "x is a masked array"),
        (lambda: wf.scan(x.cpu(), out=np.ones(4), engine=emulator), "out is from NumPy"),
        (lambda: wf.scan([1, 2]), r"x\[0\] is of type int"),
        (lambda: wf.scan(x.to(torch.float8_e5m2)), "x has the unsupported type"),
        (lambda: wf.scan(x.clone().requires_grad_()), "x requires a gradient"),
        (lambda: wf.scan(x.cfloat().conj()), "x is a lazy view"),
        (lambda: wf.scan(x.to("meta")), "x is a .* tensor on meta"),
        (lambda: wf.scan(x.view(4, *[1] * 8)), "x has 9 dimensions"),
        (lambda: wf.scan(x, keys=x, block_size=2), "only one of block_size and keys"),
        (lambda: wf.reduce(x, block_size=2, keepdims=True), "not for block_size or offsets"),
        (lambda: wf.scan(x, axis=1), "axis 1 is out of range"),
        (lambda: wf.scan(x, axis=2**70), "not a 64-bit integer"),
        (lambda: wf.scan(x, "summ"), "unknown operator 'summ'"),
        (lambda: wf.scan(x, "recurrence"), "has 2 inputs"),
        (lambda: wf.scan(x, "minmax", dtype="f64"), "dtype must be a tuple of 2"),
        (lambda: wf.scan(x, init="1"), "init is of type str"),
        (lambda: wf.scan(x, out=x[:1].expand(4)), "output .* overlaps itself"),
        (lambda: wf.Op(state="x", identity="{0}", combine=None), "combine must be a str"),
        (lambda: wf.scan(x, dtype="i8"), "8 bits to Warpfold but 64 to NumPy"),
        (lambda: wf.Op(state={"a", "b"}, identity="{}", combine="return l;"), "a list or a tuple"),
        (lambda: make_fx(lambda v: wf.scan(v))(x), "x is being traced"),
        (lambda: torch.func.jvp(wf.scan, (x,), (x,)), "x has a tangent"),
        (lambda: wf.Engine("gpu"), "unknown device 'gpu'"),
    ]
    for call, message in cases:
        with pytest.raises((wf.InvalidArgumentError, wf.UnsupportedError), match=message):
            call()


def test_a_compile_error_shows_the_users_line(device):
    broken = wf.Op(name="mine", state="x", identity="{0}", combine="\nreturn {summ};")
    with pytest.raises(wf.Error, match=r"(?s)'mine'.*combine, line 2") as caught:
        wf.reduce(torch.ones(4, device=device), broken)
    assert caught.value.code == "compile_failed"


def test_jax_is_refused_under_jit_and_for_a_type_that_it_would_narrow():
    jax = pytest.importorskip("jax")
    with pytest.raises(wf.UnsupportedError, match="x is being traced"):
        jax.jit(wf.scan)(jax.numpy.ones(3))
    with pytest.raises(wf.UnsupportedError, match="jax_enable_x64"):
        wf.scan(jax.numpy.ones(3), dtype="f64")


def test_an_engine_logs_and_counts(tmp_path, caplog):
    engine = wf.Engine("emulator", cache_directory=tmp_path / "a b")
    with caplog.at_level(logging.INFO, "warpfold"):
        assert wf.reduce(np.arange(4)[::-1], engine=engine) == 6
    assert "compiled" in caplog.text
    assert (engine.stats()["launches"], engine.stats()["compiles"]) == (1, 1)


def test_operators_loops_and_used_engines_are_pickled_and_copied(device):
    x = torch.tensor([2.0, 3], device=device)
    wf.scan(x)
    for clone in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
        op, loop, engine = clone((AFFINE, HALVING, wf.default_engine()))
        assert engine.stats()["launches"] == 0
        assert wf.scan((x, x), op, engine=engine)[1].tolist() == [2, 9]
        arguments = {"start": x.int(), "x": wf.Zeros(2, "int32")}
        assert wf.iterate_until(loop, arguments, blocks=2, threads=32).rounds == 2


def test_importing_loads_no_framework():
    code = "import sys, warpfold; print({'torch', 'numpy', 'jax', 'cupy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_command_compiles_with_the_nvrtc_of_the_wheels(tmp_path):
    if not list(Path(torch.__file__).parent.parent.glob("nvidia/*/lib/libnvrtc.so*")):
        pytest.skip("no wheel has installed NVRTC")
    command = [sys.executable, "-m", "warpfold", "doctor"]
    report = subprocess.run(command, capture_output=True, text=True).stdout
    assert "nvidia/" in next(line for line in report.splitlines() if "libnvrtc" in line)


@pytest.mark.gpu
def test_arrays_in_two_places_are_refused():
    x = torch.ones(4, device="cuda")
    with pytest.raises(wf.InvalidArgumentError, match="out is in host memory, but x is on GPU 0"):
        wf.scan(x, out=torch.ones(4))
    with pytest.raises(wf.InvalidArgumentError, match=r"x is on GPU 0, but the engine is .*cuda:1"):
        wf.scan(x, engine=wf.Engine("cuda:1"))


@pytest.mark.gpu
def test_a_call_follows_slow_work_on_the_frameworks_stream():
    size = 1 << 20
    x = torch.zeros(size, device="cuda")
    wf.reduce(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        assert wf.reduce(x.add_(1)).item() == size

    cupy = pytest.importorskip("cupy")
    spin = cupy.RawKernel(
        'extern "C" __global__ void spin(float* x) {'
        "for (long start = clock64(); clock64() - start < 200000000;); x[0] = 7; }",
        "spin",
    )
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.zeros(size, "float32")
        spin((1,), (1,), (x,))
        assert wf.reduce(x).item() == 7

    jax = pytest.importorskip("jax")
    slow = jax.jit(lambda x: jax.lax.fori_loop(0, 100, lambda _, y: y @ y / 4096, x))
    assert float(wf.reduce(slow(jax.numpy.ones((4096, 4096))))) == 4096**2
