"""The stand-in's version of `torch.cuda`: one GPU, with its generator, streams and graphs."""

import sys
import warnings
import weakref
from contextlib import contextmanager

import backend
import torch
from backend import state
from torch.multiprocessing.reductions import StorageWeakRef
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.utils._pytree import tree_leaves

GPU_NAME = "Stand-in GPU"
live_graphs = weakref.WeakSet()


def is_available():
    return True


def device_count():
    return 1


def current_device():
    return 0


def get_device_name(device=None):
    return GPU_NAME


def synchronize(device=None):
    backend.wait("synchronize")
    Stream.busy = None


def manual_seed_all(seed):
    if state.generator is not None:
        state.generator.manual_seed(seed)


def get_rng_state(device=None):
    return (state.generator or torch.default_generator).get_state()


def set_rng_state(new_state, device=None):
    (state.generator or torch.default_generator).set_state(new_state)


class Stream:
    """A queue of work. CUDA lets two streams race silently; here that is an error."""

    busy = None  # the stream whose work the next launch must follow

    def __init__(self, device=None):
        self.waits_for = None  # a stream, and the number of launches at the time

    def wait_stream(self, other):
        self.waits_for = (other, state.n_launches)

    def check_order(self):
        if Stream.busy not in (None, self) and self.waits_for != (Stream.busy, state.n_launches):
            raise RuntimeError("a stream races with another, for which it did not wait")
        Stream.busy = self


DEFAULT_STREAM = Stream()


def current_stream(device=None):
    return state.stream


@contextmanager
def stream(chosen):
    outer = state.stream
    state.stream = chosen
    try:
        yield
    finally:
        state.stream = outer


class CUDAGraph:
    """Recorded kernels, with their addresses and their Python numbers fixed.

    A real capture computes nothing. This one must, to learn the shapes, so it then undoes its work.
    A real graph also keeps no outside memory alive, and would silently use whatever lay there
    after it was freed. Here that is an error.
    """

    n_replays = 0  # of all graphs

    def __init__(self):
        self.kernels = []  # each with the result that it gave in the capture
        self.outside_memory = {}  # weak references to what was allocated before the capture
        self.backups = []
        live_graphs.add(self)

    def record(self, kernel, tensors):
        for tensor in tensors:
            storage = tensor.untyped_storage()
            is_outside = storage.made_by is not state.capture
            if is_outside and storage._cdata not in self.outside_memory:
                self.outside_memory[storage._cdata] = StorageWeakRef(storage)
                self.backups.append((storage.host_memory, storage.host_memory.clone()))
        result = kernel()
        tensor_results = [leaf for leaf in tree_leaves(result) if leaf is not None]
        self.kernels.append((kernel, tensor_results))
        return result

    def undo_capture(self):
        for _, results in self.kernels:
            for result in results:
                result.untyped_storage().fill_(0xFF)  # as floats, NaN
        for memory, backup in self.backups:
            memory.copy_(backup)

    def replay(self):
        if any(memory.expired() for memory in self.outside_memory.values()):
            raise RuntimeError("a graph uses memory that has been freed since its capture")
        CUDAGraph.n_replays += 1
        backend.launch(self._run_kernels, tensors=[])

    def _run_kernels(self):
        for kernel, destinations in self.kernels:
            results = [leaf for leaf in tree_leaves(kernel()) if leaf is not None]
            for destination, result in zip(destinations, results, strict=True):
                if result is not destination:
                    destination.copy_(result)


@contextmanager
def graph(cuda_graph, stream, capture_error_mode):
    assert capture_error_mode in ("global", "thread_local", "relaxed")
    if stream is DEFAULT_STREAM:
        raise RuntimeError("CUDA graphs must be captured on a non-default stream")
    synchronize()
    generator_state = get_rng_state()
    outer_stream = state.stream
    state.stream = stream
    state.capture = weakref.proxy(cuda_graph)  # tensors remember it, and must not keep it alive
    try:
        yield
    finally:
        state.capture = None
        state.stream = outer_stream
        Stream.busy = None
    cuda_graph.undo_capture()
    set_rng_state(generator_state)


def _check_capturable(optimiser, args, kwargs):
    """Refuse and warn as torch's optimisers do, but only on CUDA."""
    capturable = all(group["capturable"] for group in optimiser.param_groups)
    if state.capture is not None and not capturable:
        raise RuntimeError("graph capture of step(), but param_groups' capturable is False")
    if state.capture is None and capturable:
        warnings.warn("This instance was constructed with capturable=True", stacklevel=2)


def _is_in_bad_fork():
    return False


def is_initialized():
    return True


def install():
    """Register the device, and put this module's names in place of those of `torch.cuda`."""
    import torch._dynamo  # optimisers import it on first use, when it would query the GPU

    this_module = sys.modules[__name__]
    backend.register(this_module)
    state.stream = DEFAULT_STREAM
    register_optimizer_step_pre_hook(_check_capturable)
    replacements = [is_available, device_count, get_device_name, synchronize, manual_seed_all]
    replacements += [Stream, current_stream, stream, CUDAGraph, graph]
    for replacement in replacements:
        setattr(torch.cuda, replacement.__name__, replacement)
