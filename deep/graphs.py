"""Training steps that are recorded once as CUDA graphs, and then replayed.

A step is some 500 operations on tiny tensors, so a GPU would spend it waiting for Python to launch
them. A CUDA graph launches them all with one call. The recipe is that of "Whole-network capture"
in PyTorch's notes on CUDA semantics.

A replay runs no Python. It repeats the recorded operations on the recorded addresses, with the
recorded Python numbers. So a step that is to be captured must keep three rules:

1. Whatever changes between steps is a tensor on the device, and is changed in place. That covers
   the batch, the learning rate and AFEC's anchor.
2. It never waits for a value from the device, and no shape depends on one.
3. It leaves nothing for the next step except in such tensors. Gradients start as None.
"""

import warnings
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from fil_theory.deep.rows import Rows

# Ordinary steps come first, in which the optimiser creates its state and CUDA's libraries their
# workspaces. The number is that of PyTorch's example. They train the model like any other step.
WARM_UP_STEPS = 3

Step = Callable[[Rows], Tensor]  # trains on a batch, and returns its loss


@dataclass(frozen=True)
class _CapturedStep:
    """A graph, with the tensors from which it reads its batch and to which it writes its loss."""

    graph: torch.cuda.CUDAGraph
    batch: Rows
    loss: Tensor

    def replay(self, batch: Rows) -> Tensor:
        """Train on a batch of the captured task and size, and return its loss."""
        self.batch.copy_(batch)
        self.graph.replay()
        return self.loss.clone()  # the next replay overwrites it


class StepGraphs:
    """The graphs of one step function, with one set of optimisers.

    Each task and batch size has its own graph, since each has its own shapes. So the smaller last
    batch of an epoch is neither dropped nor padded, and training sees the same batches as ever.

    The step is an argument of `run` and is not kept. A reference cycle with its trainer would
    leave the graphs to the garbage collector, which might free one in the middle of a capture.
    """

    def __init__(self) -> None:
        self._n_warm_ups: Counter[tuple[int, int]] = Counter()
        self._captured: dict[tuple[int, int], _CapturedStep] = {}

    def run(self, step: Step, batch: Rows) -> Tensor:
        """Do what `step(batch)` does, by a replay once such batches have been warmed up."""
        key = (batch.task, len(batch))
        if self._n_warm_ups[key] < WARM_UP_STEPS:
            self._n_warm_ups[key] += 1
            return _warm_up(step, batch)
        if key not in self._captured:
            self._captured[key] = _capture(step, batch.clone())
        return self._captured[key].replay(batch)


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """Return the stream for warm-ups and captures. CUDA cannot capture the default one."""
    return torch.cuda.Stream(device)


def _warm_up(step: Step, batch: Rows) -> Tensor:
    """Take an ordinary step on the side stream, in order with the work before and after it."""
    main_stream = torch.cuda.current_stream(batch.device)
    side_stream = _side_stream(batch.device)
    side_stream.wait_stream(main_stream)
    with torch.cuda.stream(side_stream), warnings.catch_warnings():
        # AdamW warns that it was made for a capture, and is running without one.
        warnings.filterwarnings("ignore", message=".*capturable=True")
        loss = step(batch)
    main_stream.wait_stream(side_stream)
    return loss


def _capture(step: Step, batch: Rows) -> _CapturedStep:
    """Record a step on these tensors. Nothing is computed until the first replay."""
    graph = torch.cuda.CUDAGraph()
    stream = _side_stream(batch.device)
    # In the default mode, a capture fails if another of the user's threads allocates GPU memory.
    with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        loss = step(batch)
    return _CapturedStep(graph, batch=batch, loss=loss)
