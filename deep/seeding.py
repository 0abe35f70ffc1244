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
    """Return torch's seed for one or several of the user's, or a random one for None.

    Task t is learnt from this seed plus t + 1, and all else uses the seed itself. So a model that
    was saved and loaded learns its next task exactly as the original would.
    """
    return int(np.random.SeedSequence(entropy).generate_state(1)[0])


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
