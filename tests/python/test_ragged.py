"""Cuts along an axis, keys, tables and NumPy's statistics, on each framework's arrays."""

import warnings

import numpy as np
import pytest

import warpfold as wf

ROWS = [[1, 10], [2, 20], [3, 30], [4, 40]]


def listed(results):
    return [listed(x) for x in results] if isinstance(results, tuple) else results.tolist()


def test_offsets_flags_blocks_and_keys_along_an_axis(make):
    x, offsets = make(ROWS), make([0, 1, 1, 3], "uint8")
    assert listed(wf.reduce(x, axis=0, offsets=offsets)) == [[1, 10], [0, 0], [5, 50]]
    assert listed(wf.scan(x, axis=0, offsets=offsets, return_total=True)) == [
        [[1, 10], [2, 20], [5, 50], [0, 0]],
        [[1, 10], [0, 0], [5, 50]],
    ]
    pair = make([0, 3], "int32"), make([2, 4], "int32")
    assert listed(wf.reduce(x.T, axis=1, offsets=pair)) == [[3, 4], [30, 40]]
    assert listed(wf.reduce(x, axis=0, block_size=3)) == [[6, 60], [4, 40]]
    restarted = [[1, 10], [3, 30], [3, 30], [7, 70]]
    assert listed(wf.scan(x, axis=0, flags=make([0, 0, 1, 0], "bool"))) == restarted
    assert listed(wf.scan(x, axis=0, keys=make([7, 7, 2, 2], "int32"))) == restarted
    assert listed(wf.offsets_from_ids(make([1, 1, 3], "int32"), 5)) == [0, 0, 2, 2, 3, 3]


def test_calls_by_key_and_partition(make):
    keys, x = make([7, 7, 2, 7], "int32"), make([1, 2, 3, 4])
    assert listed(wf.reduce_by_key(keys, x)) == [[7, 2, 7], [3, 3, 4]]
    assert listed(wf.reduce_by_key(keys, make(ROWS), axis=0))[1] == [[3, 30], [3, 30], [4, 40]]
    assert listed(wf.unique_consecutive(keys)) == [7, 2, 7]
    assert listed(wf.unique_consecutive(keys, return_counts=True)) == [[7, 2, 7], [2, 1, 1]]
    assert listed(wf.unique_consecutive(keys[:0], return_counts=True)) == [[], []]
    assert listed(wf.partition(x, keys > 2)) == [[1, 2, 4], [3]]
    assert listed(wf.reduce_by_key(keys, x, capacity=2)) == [[7, 2], [3, 3], 3]


def test_a_later_call_takes_its_length_from_a_count(make):
    kept, count = wf.select(make([5, 0, 5, 0, 2]), capacity=5, dtype="int32")
    assert listed(wf.scan(kept, length=count, dtype="int32")) == [5, 10, 12, 0, 0]
    assert listed(wf.unique_consecutive(kept, length=count)) == [5, 2]
    assert listed(wf.partition(kept, kept > 4, length=count)) == [[5, 5], [2]]


def test_tables_broadcasts_and_no_input(make):
    last = wf.Op(state="x", combine="return r;", load="return {t[2 - index]};", tables="t")
    assert listed(wf.scan((), last, tables={"t": make([1, 2, 3])}, shape=3)) == [3, 2, 1]
    assert listed(wf.reduce((), "count", shape=(4, 2), axis=0, like=make([]))) == [4, 4]
    assert listed(wf.reduce((make([1, -1]), make(ROWS)), "dot", axis=1)) == [-9, -18, -27, -36]


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[(name, "float32") for name in ("std", "nanmean", "nanvar", "nanprod", "nanargmin")],
        *[(name, "complex64") for name in ("mean", "var", "nanstd")],
        ("nanargmax", "float32"),
        ("nanstd", "float32"),
    ],
)
def test_numpys_reductions(name, dtype):
    random = np.random.default_rng(0)
    x = (1 + random.standard_normal((4, 3000, 2)).astype("float32") / 50).view("complex64")[..., 0]
    x = x.astype(dtype) if dtype == "complex64" else x.real.copy()
    x[0, ::7] = x[1, 1:] = np.nan
    options = {"parameters": {"correction": 1}} if name.endswith(("var", "std")) else {}
    ours = wf.reduce(x, name, axis=1, engine=wf.Engine("emulator"), **options)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = getattr(np, name)(x, axis=1, **({"ddof": 1} if options else {}))
    assert ours.dtype == theirs.dtype
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)


def test_bad_input_is_named(make):
    x, ids = make(ROWS), make([0, 2, 1], "int32")
    for call, message in [
        (lambda: wf.reduce(x, axis=1, offsets=ids + 1), r"offsets\[1\] is 3, outside the 2 items"),
        (lambda: wf.reduce(x, offsets=(ids[:1], ids[:1] - 1)), r"ends\[0\] is -1"),
        (lambda: wf.reduce(x, offsets=[0, 4]), "offsets must be an array"),
        (lambda: wf.scan(x, axis=0, keys=ids), r"keys shape \(3,\) differs"),
        (lambda: wf.reduce_by_key(ids, x[:3]), "name the axis"),
        (lambda: wf.scan(x, axis=(0, 1), block_size=2), "can cut one axis"),
        (lambda: wf.offsets_from_ids(ids, 3), r"ids\[2\] is 1, less than the 2 before it"),
        (lambda: wf.offsets_from_ids(ids[:2], 2), r"ids\[1\] is 2, outside the 2 segments"),
        (lambda: wf.scan(x, tables={"t": x}), r"tables has \['t'\], but the call needs \[\]"),
        (lambda: wf.reduce((), "count", shape=3), "give one as like="),
        (lambda: wf.reduce((), "count", like=x), "needs a shape"),
    ]:
        with pytest.raises(wf.InvalidArgumentError, match=message):
            call()


def test_a_field_may_be_a_small_array(make):
    fields = [wf.Field("v", shape=(2,)), "count"]
    ends = wf.Op(state=fields, combine="return {l.v[0], r.v[1], l.count + r.count};")
    x = make([[1, 2], [3, 4], [5, 6]]), make([1, 1, 1])
    (pairs, counts), (last, _) = wf.scan(x, ends, axis=-1, return_total=True)
    assert (pairs.tolist(), counts.tolist()) == ([[1, 2], [1, 4], [1, 6]], [1, 2, 3])
    assert last.tolist() == wf.reduce(x, ends)[0].tolist() == [1, 6]
