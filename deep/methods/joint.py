"""Joint and Ord-Joint: the upper bound, which keeps every task's rows and retrains on them all."""

from typing import Any

from torch import nn

from fil_theory.deep.embedding import Rows, Shape
from fil_theory.deep.methods.ileahe import SharedSpecific
from fil_theory.deep.trainer import Context, Trainer, Update

_FIELDS = ("codes", "numbers", "labels")


class Memory(nn.Module):
    """A task's rows. They are buffers, so that a saved model can go on learning."""

    def __init__(self) -> None:
        super().__init__()
        self.register_load_state_dict_pre_hook(Memory._make_room)

    def _make_room(self, state: dict[str, Any], prefix: str, *_: Any) -> None:
        for name in _FIELDS:
            self.register_buffer(name, state[prefix + name])

    def keep(self, rows: Rows) -> None:
        self._make_room(vars(rows), "")

    def rows(self, task: int) -> Rows:
        codes, numbers, labels = map(self.get_buffer, _FIELDS)
        return Rows(codes, numbers, labels, task)


class Joint(SharedSpecific):
    def task_parts(self, shape: Shape) -> dict[str, nn.Module]:
        return {**super().task_parts(shape), "memory": Memory()}

    def learn(self, rows: Rows, context: Context) -> None:
        self.tasks[-1].memory.keep(rows)
        sources = [rows, *(self.tasks[at].memory.rows(at) for at in range(rows.task))]
        Trainer(sources, [Update(self.loss, [self])], context).run(self.log_loss)
