"""The frameworks' allocators, which an engine on a GPU takes its scratch from."""

from __future__ import annotations

import sys
from abc import ABC, abstractmethod
from concurrent.futures import Future
from threading import Thread
from typing import Any


class Pool(ABC):
    """It allocates on the framework's current stream, which is the call's."""

    # Whether memory that is allocated and freed during a capture stays the graph's.
    knows_graphs: bool

    def __init__(self, place: int) -> None:
        self._place = place
        self._held: dict[int, object] = {}

    @abstractmethod
    def _take(self, size: int) -> tuple[int, object]:
        """An address, and what keeps its memory."""

    def allocate(self, size: int, stream: int) -> int:
        address, owner = self._take(size)
        self._held[address] = owner
        return address

    def free(self, address: int) -> None:
        del self._held[address]


class CuPyPool(Pool):
    knows_graphs = False

    def _take(self, size: int) -> tuple[int, object]:
        cuda = sys.modules["cupy"].cuda
        with cuda.Device(self._place):
            memory = cuda.alloc(size)
        return memory.ptr, memory


class PyTorchPool(Pool):
    knows_graphs = True

    def _take(self, size: int) -> tuple[int, object]:
        torch = sys.modules["torch"]
        stream = torch.cuda.current_stream(self._place)
        with torch.cuda.device(self._place):
            is_routed = (
                _warms_up_a_graph(self._place) and not torch.cuda.is_current_stream_capturing()
            )
        memory = self._from_outside(size, stream) if is_routed else self._storage(size)
        return memory.data_ptr(), memory

    def _storage(self, size: int) -> Any:
        return sys.modules["torch"].UntypedStorage(size, device=f"cuda:{self._place}")

    def _from_outside(self, size: int, stream: Any) -> Any:
        """From another thread and stream, since PyTorch routes allocations by one or the other."""
        torch = sys.modules["torch"]
        outcome: Future[Any] = Future()

        def allocate() -> None:
            try:
                with torch.cuda.stream(torch.cuda.Stream(self._place)):
                    memory = torch.empty(size, dtype=torch.uint8, device=self._place)
                    stream.wait_stream(torch.cuda.current_stream(self._place))
                    memory.record_stream(stream)
                outcome.set_result(memory)
            except BaseException as error:
                outcome.set_exception(error)

        Thread(target=allocate).start()
        return outcome.result()


def _warms_up_a_graph(place: int) -> bool:
    """torch.compile runs a graph once in its pool, where nothing else may outlive a step."""
    trees = sys.modules.get("torch._inductor.cudagraph_trees")
    try:
        manager = trees and trees.get_manager(place, create_if_none_exists=False)
    except (AssertionError, AttributeError):  # on a thread that has never run one
        return False
    return bool(manager and manager.stream == sys.modules["torch"].cuda.current_stream(place))
