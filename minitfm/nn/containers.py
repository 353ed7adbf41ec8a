"""PyTorch's containers. A plain list or dictionary of modules works as well."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from minitfm.nn.module import Module
from minitfm.tensors.tensor import Tensor


class ModuleList(Module):
    """Its modules are its attributes, with the names "0", "1" and so on."""

    def __init__(self, modules: Iterable[Any] = ()) -> None:
        self.extend(modules)

    def append(self, module: Any) -> Self:
        setattr(self, str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Any]) -> Self:
        for module in modules:
            self.append(module)
        return self

    def __iter__(self) -> Iterator[Any]:
        return (module for name, module in vars(self).items() if name.isdigit())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, place: int | slice) -> Any:
        found = list(iter(self))[place]
        return Sequential(*found) if isinstance(place, slice) else found

    def __setitem__(self, place: int, module: Any) -> None:
        setattr(self, str(range(len(self))[place]), module)


class Sequential(ModuleList):
    def __init__(self, *modules: Any) -> None:
        if not all(map(callable, modules)):
            raise TypeError("give Sequential its modules one by one, as in Sequential(*layers)")
        super().__init__(modules)

    def forward(self, x: Tensor) -> Tensor:
        for module in self:
            x = module(x)
        return x


class ModuleDict(Module):
    def __init__(self, modules: Mapping[str, Module]) -> None:
        vars(self).update(modules)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]
