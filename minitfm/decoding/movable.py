"""What every model with a tokenizer can do, whatever its family."""

from typing import Any, Self

from minitfm.machine import choose_device


class Movable:
    model: Any

    @property
    def device(self) -> str:
        return self.model.embedding.table.device

    def to(self, device: str) -> Self:
        self.model.to(choose_device(device))
        return self
