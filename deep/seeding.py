"""The seeding of torch, which leaves its state as it was found."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from fil_theory.deep.devices import reporting_gpu_faults

# torch's generator and thread count belong to the process, so models take turns with them.
_TORCH_STATE_LOCK = threading.RLock()


def base_seed(entropy: int | list[int] | None) -> int:
    """Return torch's seed for a user's seed or list of seeds, or a random one for None."""
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


def task_seed(base: int, task: int) -> int:
    """Return the seed from which a task is learnt. All other work uses the base seed.

    So a model that was saved and loaded learns its next task exactly as the original would.
    """
    return base + task + 1


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Run the block on one thread and from a fixed seed, and then restore torch's state."""
    gpus = range(torch.cuda.device_count()) if device.type != "cpu" else []
    restoring_generators = torch.random.fork_rng(gpus, device_type=device.type)
    with _TORCH_STATE_LOCK, reporting_gpu_faults(), restoring_generators:
        n_threads = torch.get_num_threads()
        torch.set_num_threads(1)  # the tensors are too small to share, and sums stay in order
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed_all(seed)
        try:
            yield
        finally:
            torch.set_num_threads(n_threads)
