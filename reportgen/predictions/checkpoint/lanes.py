"""Run several batches at once on a CPU.

Threads that share one batch wait for each other after every operation, and all wait while Python runs. Threads with a
batch each do not.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from queue import SimpleQueue

import torch

# Each lane keeps a batch's activations in memory, so more threads than this widen the lanes instead.
_MAX_LANES = 4


def count(device: torch.device) -> int:
    threads = torch.get_num_threads() if device.type == "cpu" else 1
    return max(lanes for lanes in range(1, _MAX_LANES + 1) if threads % lanes == 0)


def run[Batch, Result](
    work: Callable[[torch.nn.Module, Batch], Result], model: torch.nn.Module, batches: Iterable[Batch], lanes: int
) -> Iterator[Result]:
    """Yield the results in the order of the batches. An error, or closing the iterator, drops those not yet begun."""
    idle: SimpleQueue[torch.nn.Module] = SimpleQueue()
    for lane in range(lanes):
        idle.put(_sharing_weights(model) if lane else model)

    def in_lane(batch: Batch) -> Result:
        replica = idle.get()
        try:
            return work(replica, batch)
        finally:
            idle.put(replica)

    threads = torch.get_num_threads()
    try:
        with ThreadPoolExecutor(lanes, initializer=torch.set_num_threads, initargs=(threads // lanes,)) as pool:
            yield from pool.map(in_lane, batches)
    finally:
        torch.set_num_threads(threads)


def _sharing_weights(model: torch.nn.Module) -> torch.nn.Module:
    """Copy the modules but share the weights. Some architectures keep a batch's state on their modules."""
    return deepcopy(model, {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())})
