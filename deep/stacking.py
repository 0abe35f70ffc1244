"""Training of many seeds at once, since one network is too small to keep a GPU busy.

Each weight of the seeds' networks is stacked along a new first axis, and `vmap` runs the ordinary
code of one network on all of them. The loss is the sum of theirs, and AdamW treats every weight
apart, so each network takes the steps that it would take alone.

A seed starts from the weights that `ILEAHE` gives it. Its shuffles and its dropout are its own
too, but they are drawn from one generator for the whole stack, so they depend on the other seeds.

This is not public, because no real GPU has shown that it pays. `benchmarks/gpu_seeds.py` times it.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap

from fil_theory.deep.codec import Codec, as_probabilities
from fil_theory.deep.devices import pick_device, reporting_gpu_faults
from fil_theory.deep.methods.ileahe import SharedSpecific
from fil_theory.deep.rows import Rows
from fil_theory.deep.schedules import SCHEDULES
from fil_theory.deep.seeding import base_seed, seeded, task_seed
from fil_theory.deep.settings import settings_for
from fil_theory.deep.tasks import read_labelled_rows
from fil_theory.deep.trainer import Trainer, TrainingContext, Update
from fil_theory.deep.transformer import without_fast_paths
from fil_theory.errors import InputError


class SeedStack:
    """One method's networks for several seeds, which learn the same rows on the short schedule.

    Parameters
    ----------
    method : str
        "ileahe-ewc", "ileahe-lwf", "ewc", "lwf" or an ablation. Other methods are refused.
    seeds : sequence of int
        One for each network.
    device : str
        As for `ILEAHE`.
    **settings
        As for `ILEAHE`.
    """

    def __init__(self, method: str, seeds: Sequence[int], device: str, **settings: Any) -> None:
        method_settings = settings_for(method, **settings)
        if method_settings.algorithm != "ileahe":
            raise InputError(f"the seeds of {method!r} cannot be trained at once")
        if not len(seeds):
            raise InputError("give at least one seed")
        self.device = pick_device(device)
        self.schedule = SCHEDULES["short"]
        self.codecs: list[Codec] = []
        self.networks: list[SharedSpecific] = []
        self._base_seeds = [base_seed(seed) for seed in seeds]
        for seed in self._base_seeds:
            with seeded(seed, self.device):
                self.networks.append(SharedSpecific(method_settings))

    @reporting_gpu_faults()
    def learn_task(self, X: Any, y: ArrayLike) -> None:
        """Learn one more table with every network. If that fails, the stack is unchanged."""
        task = len(self.codecs)
        frame, classes, labels = read_labelled_rows(X, y)
        codec = Codec.fit(frame, classes)
        networks = copy.deepcopy(self.networks)
        for network, seed in zip(networks, self._base_seeds, strict=True):
            with seeded(task_seed(seed, task), self.device):
                network.add_task(codec.shape)
            network.to(self.device).eval()

        rows = codec.rows(frame, labels, task=task, device=self.device)
        seed_of_all = base_seed(self._base_seeds)
        with seeded(seed_of_all + task, self.device):
            self._train(networks, rows)
        self.networks = networks
        self.codecs.append(codec)

    def _train(self, networks: list[SharedSpecific], rows: Rows) -> None:
        """Do what `SharedSpecific.learn` does, for all networks at once."""
        context = TrainingContext(self.schedule, cuda_graph=self.device.type != "cpu")
        stack = _StackedModules(
            [_NetworkAndPenalty(network, network.make_penalty()) for network in networks]
        )

        def loss(
            member: _NetworkAndPenalty, codes: Tensor, numbers: Tensor, labels: Tensor
        ) -> Tensor:
            batch = Rows(codes, numbers, labels, task=rows.task)
            return member.network.loss(batch, member.penalty)

        def summed_loss(batch: Rows) -> Tensor:
            return stack.map(loss, batch.codes, batch.numbers, batch.labels).sum()

        # `map` runs the first network's modules with each seed's weights in place of their own.
        # The trainer needs those modules only to turn their dropout on and off.
        modules = [nn.ParameterList(stack.weights.values()), *networks[0].trained_modules()]
        source = _RowsForEachSeed(**vars(rows), n_seeds=len(networks))
        Trainer([source], [Update(summed_loss, modules)], context).run()

        def update_importance(member: _NetworkAndPenalty) -> tuple[()]:
            member.network.update_importance(rows, context)
            return ()  # vmap refuses None

        stack.map(update_importance)
        stack.write_back()

    @reporting_gpu_faults()
    def predict_proba(self, X: Any, task: int) -> np.ndarray:
        """Return class probabilities for one task's rows, of shape (n_seeds, n_rows, n_classes)."""
        codec = self.codecs[task]
        rows = codec.rows(codec.encoder.frame_of(X), labels=None, task=task, device=self.device)
        stack = _StackedModules([_NetworkAndPenalty(network) for network in self.networks])
        probabilities = stack.map(lambda member: member.network.predict(rows))
        return as_probabilities(probabilities)


@dataclass(frozen=True)
class _RowsForEachSeed(Rows):
    """Rows that each seed shuffles for itself. A sample's tensors have the seed as second axis."""

    n_seeds: int

    def sample(self, max_rows: int) -> Rows:
        orders = torch.rand(len(self), self.n_seeds, device=self.device).argsort(dim=0)
        return self[orders[:max_rows]]


class _NetworkAndPenalty(nn.Module):
    """One seed's network and penalty."""

    def __init__(self, network: SharedSpecific, penalty: Any = None) -> None:
        super().__init__()
        self.network = network
        self.penalty = penalty

    def forward(self, function: Callable[..., Any], *arguments: Tensor) -> Any:
        """Return `function(self, *arguments)`, since `functional_call` calls only `forward`."""
        return function(self, *arguments)


class _StackedModules:
    """Copies of the tensors of like modules, called members, stacked along a first axis."""

    def __init__(self, members: list[_NetworkAndPenalty]) -> None:
        self.members = members
        weights, self.buffers = stack_module_state(members)
        self.weights = {
            name: nn.Parameter(weight, weight.requires_grad) for name, weight in weights.items()
        }

    def map(self, function: Callable[..., Any], *arguments: Tensor) -> Any:
        """Return `function(member, *arguments)` for all members, stacked along the first axis.

        An argument has a slice for each member along its second axis.
        """
        first = self.members[0]

        def of_one_member(tensors: dict[str, Tensor], *slices: Tensor) -> Any:
            return functional_call(first, tensors, (function, *slices), tie_weights=False)

        in_dims = (0,) + (1,) * len(arguments)  # the members' axis in the weights and the arguments
        with without_fast_paths(first):
            mapped = vmap(of_one_member, in_dims=in_dims, randomness="different")
            return mapped(self.weights | self.buffers, *arguments)

    @torch.no_grad()
    def write_back(self) -> None:
        """Give each member its slice of the stacked tensors."""
        stacked = self.weights | self.buffers
        for index, member in enumerate(self.members):
            for name, tensor in [*member.named_parameters(), *member.named_buffers()]:
                tensor.copy_(stacked[name][index])
