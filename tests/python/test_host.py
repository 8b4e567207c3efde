"""The package as a guest in the host's process and in its framework's memory."""

import gc
import subprocess
import sys

import pytest
import torch
from torch.testing import assert_close

import warpfold as wf
import warpfold.torch as wt


def run_python(code, *arguments):
    start = "import os, signal, sys, threading, time, numpy, warpfold as wf\n"
    command = [sys.executable, "-c", start + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_during_a_first_call_is_raised(name, tmp_path):
    code = f"""
signal.signal(signal.{name}, signal.default_int_handler)
engine = wf.Engine("emulator", cache_directory=sys.argv[1])
threading.Timer(0.05, os.kill, (os.getpid(), signal.{name})).start()
try:
    wf.scan(numpy.ones(9), engine=engine)
    time.sleep(1)
except KeyboardInterrupt:
    print("raised")
"""
    result = run_python(code, tmp_path)
    assert (result.stdout, result.stderr) == ("raised\n", "")


def test_a_thread_may_call_jax_after_the_main_thread_has_returned():
    pytest.importorskip("warpfold.jax")
    code = """
import jax, warpfold.jax as wj
def work():
    threading.main_thread().join()
    print(jax.jit(wj.cumsum)(jax.numpy.ones(3)))
threading.Thread(target=work).start()
"""
    assert run_python(code).stdout == "[1. 2. 3.]\n"


def test_python_may_exit_while_daemon_threads_are_in_calls():
    code = """
engine, x = wf.Engine("emulator"), numpy.ones(2000)
wf.scan(x, engine=engine)
def work():
    while True:
        wf.scan(x, engine=engine)
for _ in range(3):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    for _ in range(3):
        result = run_python(code)
        assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.gpu
def test_scratch_comes_from_what_pytorch_has_reserved():
    x = torch.ones(1 << 24, device="cuda")
    out, engine = torch.empty_like(x), wf.Engine()
    wf.scan(x[:9], engine=engine)
    before = torch.cuda.memory_allocated()
    assert wf.scan(x, out=out, engine=engine)[-1] == 1 << 24
    assert torch.cuda.memory_allocated() - before == engine.stats()["scratch_bytes"] > 0
    del engine
    assert torch.cuda.memory_allocated() == before


@pytest.mark.gpu
def test_running_out_of_scratch_raises_pytorchs_own_error():
    code = """
import torch
x = torch.ones(1 << 29, device="cuda")
torch.cuda.set_per_process_memory_fraction(0.0)
try:
    wf.scan(x, out=x)
except torch.OutOfMemoryError:
    torch.cuda.set_per_process_memory_fraction(1.0)
    print(int(wf.scan(x, out=x)[-1]))
"""
    result = run_python(code)
    assert result.stdout == f"{1 << 29}\n", result.stderr


@pytest.mark.gpu
def test_a_warm_call_is_one_kernel_and_nothing_else():
    x = torch.ones(1 << 22, device="cuda")
    wt.cumsum(x, 0)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        wt.cumsum(x, 0)
        torch.cuda.synchronize()
    on_gpu = [event for event in profile.events() if event.device_type.name == "CUDA"]
    assert len(on_gpu) == 1


@pytest.mark.gpu
def test_the_scratch_of_graphs_is_in_their_pool_and_goes_with_it():
    a = torch.rand(8, 4096, 2048, device="cuda", dtype=torch.bfloat16)
    expected = [wt.linear_recurrence(a[:rows], a[:rows], 1) for rows in range(1, 9)]
    torch.cuda.empty_cache()
    held, reserved = wf.default_engine().stats()["scratch_bytes"], torch.cuda.memory_reserved()
    pool, graphs = torch.cuda.graph_pool_handle(), []
    for rows in range(8, 0, -1):
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1], pool=pool):
            for _ in range(48):
                h = wt.linear_recurrence(a[:rows], a[:rows], 1)
        graphs[-1].replay()
        assert_close(h, expected[rows - 1], rtol=0, atol=0)
    assert wf.default_engine().stats()["scratch_bytes"] == held
    assert torch.cuda.memory_reserved() - reserved < 4 * a.nbytes
    del graphs, h
    gc.collect()
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() <= reserved


@pytest.mark.gpu
def test_scratch_comes_from_cupys_pool_also_in_a_graph():
    cupy = pytest.importorskip("cupy")
    pool, engine = cupy.get_default_memory_pool(), wf.Engine()
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.ones(1 << 24, "float32")
        out = cupy.empty_like(x)
        before = pool.used_bytes()
        wf.scan(x, out=out, engine=engine)
        assert pool.used_bytes() - before == engine.stats()["scratch_bytes"] > 0
        stream.begin_capture()
        wf.scan(x, "prod", out=out, engine=engine)
        graph = stream.end_capture()
        assert pool.used_bytes() - before >= engine.stats()["scratch_bytes"]
        graph.launch(stream)
        assert out[-1] == 1
