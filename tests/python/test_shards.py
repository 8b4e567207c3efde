"""Sharded calls over torch.distributed, with a process for each rank."""

import pytest
import torch
import torch.distributed as dist

import warpfold as wf


def run_rank(rank, lengths, backend, device, rendezvous):
    dist.init_process_group(backend, rendezvous.as_uri(), rank=rank, world_size=len(lengths))
    torch.manual_seed(1)
    a, b = torch.randint(-9, 9, (2, 2, sum(lengths))).to(device)

    def mine(whole):
        return whole.split(lengths, 1)[rank]

    for shards in (wf.Shards(), wf.Shards(dist.group.WORLD, lengths)):
        options = {"axis": 1, "reverse": True, "init": 3, "return_total": True}
        h, total = wf.scan((mine(a), mine(b)), "recurrence", shards=shards, **options)
        whole_h, whole_total = wf.scan((a, b), "recurrence", **options)
        assert torch.equal(h, mine(whole_h))
        assert torch.equal(total, whole_total)
        assert torch.equal(wf.reduce(mine(a), "argmax", axis=1, shards=shards), a.argmax(1))

    is_last = rank == len(lengths) - 1
    with pytest.raises(wf.Error, match="axis 5" if is_last else "rank 2 was refused"):
        wf.reduce(mine(a), axis=5 if is_last else 1, shards=wf.Shards())

    if backend == "nccl":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            places = wf.reduce(a, "argmax", axis=1, shards=shards)
        a[:, 7] = 100
        graph.replay()
        assert places.tolist() == [7, 7]
        del graph
    dist.destroy_process_group()


@pytest.mark.parametrize(
    ("backend", "lengths"),
    [("gloo", [20, 0, 30]), pytest.param("nccl", [50], marks=pytest.mark.gpu)],
)
def test_shards_give_what_the_whole_array_does(backend, lengths, device, tmp_path):
    arguments = lengths, backend, device, tmp_path / "rendezvous"
    torch.multiprocessing.spawn(run_rank, arguments, nprocs=len(lengths))
