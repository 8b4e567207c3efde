"""warpfold.torch under torch.func, forward mode, compile and export, and its install."""

import pytest
import torch
from torch import func
from torch.autograd import forward_ad, functional
from torch.testing import assert_close

import warpfold as wf
import warpfold.torch as wt


def offsets_for(x):
    return torch.arange(4, device=x.device).square() * x.shape[0] // 9


def recurrence(x):
    options = {"initial": x[:3].cos(), "offsets": offsets_for(x), "return_final_state": True}
    return torch.cat(wt.linear_recurrence(x.sin(), x, 0, **options))


def traced(x):
    rate = x[0].sigmoid()

    def combine(left, right):
        return left[0] + right[0], left[1] * rate ** right[0] + right[1]

    return wt.associative_scan(combine, (x * x, x), 0)[1]


# Each takes (steps, columns).
CALLS = {
    "cumsum": lambda x: wt.cumsum(x * x, 0),
    "cumprod": lambda x: wt.cumprod(x, 0, exclusive=True),
    "logcumsumexp": lambda x: wt.logcumsumexp(x, 0, reverse=True),
    "cummax": lambda x: wt.cummax(x, 0).values ** 2,
    "recurrence": recurrence,
    "segment_reduce": lambda x: wt.segment_reduce(x, "logsumexp", offsets=offsets_for(x)),
    "segment_softmax": lambda x: wt.segment_softmax(x, offsets_for(x)),
    "associative_scan": traced,
    "associative_reduce": lambda x: wt.associative_reduce(lambda a, b: a * b + a + b, x, 0),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def sample(device, *shape):
    return torch.randn(*shape, dtype=torch.float64, device=device)


def slope(function, x, way):
    return (function(x + 1e-6 * way) - function(x - 1e-6 * way)) / 2e-6


def gradient_of(call):
    def gradient(x):
        x = x.detach().requires_grad_()
        return torch.autograd.grad(call(x).sin().sum(), x)[0]

    return gradient


@each_call
def test_torch_func(call, device):
    x, way = sample(device, 9, 2), sample(device, 9, 2)
    near = {"rtol": 1e-5, "atol": 1e-6}
    grad = func.grad(lambda x: call(x).sin().sum())
    assert_close(grad(x), gradient_of(call)(x))

    tangent = slope(call, x, way)
    assert_close(func.jvp(call, (x,), (way,))[1], tangent, **near)
    assert_close((func.jacrev(call)(x) * way).sum((-2, -1)), tangent, **near)
    with forward_ad.dual_level():
        assert_close(
            forward_ad.unpack_dual(call(forward_ad.make_dual(x, way))).tangent, tangent, **near
        )

    curve = slope(grad, x, way)
    assert_close(func.jvp(grad, (x,), (way,))[1], curve, **near)
    assert_close(func.vjp(grad, x)[1](way)[0], curve, **near)

    def pushed(x):
        return func.jvp(call, (x,), (way,))[1]

    assert_close(func.jvp(pushed, (x,), (way,))[1], slope(pushed, x, way), **near)


@each_call
def test_vectorized_jacobians_and_hessians(call, device):
    x = sample(device, 9, 2)

    def loss(x):
        return call(x).sin().sum()

    found = functional.jacobian(call, x, vectorize=True, strategy="forward-mode")
    assert_close(found, func.jacrev(call)(x))
    expected = func.hessian(loss)(x)
    for way in ("reverse-mode", "forward-mode"):
        found = functional.hessian(loss, x, vectorize=True, outer_jacobian_strategy=way)
        assert_close(found, expected)


@each_call
def test_vmap_is_one_launch(call, device):
    xs = sample(device, 9, 5, 2)
    expected = torch.stack([call(x) for x in xs.unbind(1)])
    before = wf.default_engine().stats()["launches"]
    found = func.vmap(call, 1)(xs)
    assert wf.default_engine().stats()["launches"] - before == (
        2 if call is CALLS["segment_softmax"] else 1
    )
    assert_close(found, expected)
    gradients = func.vmap(func.grad(lambda x: call(x).sin().sum()), 1)(xs)
    assert_close(gradients, torch.stack([gradient_of(call)(x) for x in xs.unbind(1)]))


def test_vmap_over_offsets_and_numbers(device):
    x, offsets = sample(device, 2, 6), torch.tensor([[0, 2, 6], [1, 5, 5]], device=device)
    found = func.vmap(lambda own: wt.cumsum(x, 1, offsets=own))(offsets)
    assert_close(found, torch.stack([wt.cumsum(x, 1, offsets=own) for own in offsets]))
    assert_close(func.vmap(lambda one: wt.cumsum(one, 0))(x[0]), x[0])


class Everything(torch.nn.Module):
    def forward(self, x):
        return [call(x) for call in CALLS.values()]


def test_one_compiled_graph_serves_every_shape(device):
    torch.compiler.reset()
    compiled = torch.compile(Everything(), backend="aot_eager", fullgraph=True, dynamic=True)
    with torch._dynamo.config.patch(error_on_recompile=True):
        for shape in ((9, 5), (18, 7)):
            x = sample(device, *shape).requires_grad_()
            found, expected = compiled(x), Everything()(x)
            assert_close(found, expected)
            assert_close(
                *(
                    torch.autograd.grad(sum(y.sin().sum() for y in ys), x)
                    for ys in (found, expected)
                )
            )


def test_forward_mode_can_be_compiled(device):
    def tangents(x, way):
        return func.jvp(Everything(), (x,), (way,))[1]

    torch.compiler.reset()
    given = sample(device, 9, 2), sample(device, 9, 2)
    compiled = torch.compile(tangents, backend="aot_eager", fullgraph=True)
    assert_close(compiled(*given), tangents(*given))


@pytest.mark.parametrize("strict", [False, True])
def test_export(strict, device, tmp_path):
    shapes = ({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},)
    program = torch.export.export(
        Everything(), (sample(device, 9, 5),), dynamic_shapes=shapes, strict=strict
    )
    torch.export.save(program, tmp_path / "program.pt2")
    x = sample(device, 18, 7)
    assert_close(torch.export.load(tmp_path / "program.pt2").module()(x), Everything()(x))


def test_a_compiled_function_may_use_an_extent_and_a_transform(device):
    def mean_of_products(x):
        return (
            wt.associative_scan(lambda a, b: a @ b / a.shape[0], x, 0).sum()
            + wt.cumprod(x, 0).sum()
        )

    torch.compiler.reset()
    compiled = torch.compile(
        func.grad(mean_of_products), backend="aot_eager", fullgraph=True, dynamic=True
    )
    for batch in (3, 4):
        x = sample(device, 6, batch, 2, 2)
        assert_close(compiled(x), func.grad(mean_of_products)(x))


def test_offsets_from_ids_can_be_compiled(device):
    compiled = torch.compile(wt.offsets_from_ids, backend="aot_eager", fullgraph=True)
    assert compiled(torch.tensor([0, 0, 2], device=device), 3).tolist() == [0, 2, 2, 3]


def test_install(device):
    x = sample(device, 4, 9).requires_grad_()

    def program():
        floats = (
            x.cumsum(1),
            torch.cumprod(x, -1),
            x.logcumsumexp(0),
            *x.cummax(1),
            *torch.cummin(x, 0),
        )
        others = (x > 0).cumsum(1), x.cumsum(1, dtype=torch.float32)
        unsupported = x[0, 0].cumsum(0), x[0, 0].cummax(0), (1j * x).logcumsumexp(1)
        return floats, others, unsupported

    def counted():
        before = wf.default_engine().stats()["launches"]
        results = program()
        count = wf.default_engine().stats()["launches"] - before
        return (results, torch.autograd.grad(sum(y.sum() for y in results[0][:4]), x)), count

    expected, _ = counted()
    wt.install()
    wt.install()
    try:
        found, count = counted()
        with pytest.raises(IndexError, match="Dimension out of range"):
            x.cumsum(2)
    finally:
        wt.uninstall()
    assert_close(found, expected)
    assert (count, counted()[1]) == (7, 0)


def test_install_under_a_transformers_model(device):
    """OPT numbers its positions with a cumsum, and top-p sampling takes one of probabilities."""
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 32, "word_embed_proj_dim": 32, "ffn_dim": 64, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = transformers.OPTConfig(vocab_size=5000, num_hidden_layers=2, init_std=0.5, **sizes)
    model = transformers.OPTForCausalLM(config).to(device).eval()
    prompts = torch.randint(3, 5000, (3, 7), device=device)
    mask = torch.arange(7, device=device) >= torch.arange(3, device=device)[:, None]
    options = {"do_sample": True, "top_p": 0.9, "top_k": 0, "max_new_tokens": 6}

    def sampled():
        torch.manual_seed(1)
        before = wf.default_engine().stats()["launches"]
        tokens = model.generate(prompts, attention_mask=mask.long(), **options)
        return tokens, wf.default_engine().stats()["launches"] - before

    expected, _ = sampled()
    wt.install()
    try:
        tokens, launches = sampled()
    finally:
        wt.uninstall()
    assert_close(tokens, expected)
    assert launches > options["max_new_tokens"]
