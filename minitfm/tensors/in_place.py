"""Views, and writing into a tensor.

A tensor with no history is simply written, and NumPy shows the change in every view of it. One with
a history holds values that backward may need. So it gets a new array and a new node, and as its
views would not follow, that is refused while there are any.
"""

# mypy: disable-error-code="misc"
from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from minitfm.autograd import Op, data_of
from minitfm.backend import Array, array_module, is_float
from minitfm.context import no_snapshots, overridable, recording
from minitfm.ops import extras
from minitfm.tensors.promotion import KINDS, converted, wrapped

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor


class InPlace:
    is_writable = True  # False where the memory is that of a recorded op's result
    aliases: WeakValueDictionary[int, Any] | None = None  # the living tensors that may share it

    def zero_(self: Tensor) -> Tensor:
        return write(self, ..., 0)

    def fill_(self: Tensor, value: Any) -> Tensor:
        return write(self, ..., value)

    def copy_(self: Tensor, src: Any) -> Tensor:
        return write(self, ..., src)

    def requires_grad_(self: Tensor, requires_grad: bool = True) -> Tensor:
        if requires_grad and not is_float(self.dtype):
            raise TypeError("whole numbers have no gradient. Write x.float().requires_grad_().")
        self.requires_grad = requires_grad
        return self

    def __getstate__(self) -> dict[str, Any]:  # a copy has memory of its own
        return vars(self) | {"aliases": None}


def view(x: Tensor, rearrange: Op, *settings: Any) -> Tensor:
    """Such an op needs no values for its backward, so it takes no snapshot, and copies nothing."""
    with no_snapshots():
        return aliased(rearrange(x, *settings), x)


def aliased(new: Tensor, x: Tensor) -> Tensor:
    """Notes that the new tensor may share x's memory."""
    aliases = WeakValueDictionary({id(x): x}) if x.aliases is None else x.aliases
    aliases[id(new)] = new
    vars(x)["aliases"] = aliases
    vars(new).update(aliases=aliases, is_writable=x.is_writable)
    return new


def in_place(method: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """From `x + y` to `x += y`."""

    def writing(x: Tensor, *arguments: Any, **settings: Any) -> Tensor:
        for other in arguments:
            _refuse_overlap(x, ..., other)
        result = method(x, *arguments, **settings)
        if result.shape != x.shape or KINDS[result.dtype.kind] > KINDS[x.dtype.kind]:
            raise TypeError(
                f"a result of {result.dtype} {result.shape} does not fit into {x.dtype} {x.shape}. "
                "Make a new tensor, as in x = x + y."
            )
        return write(x, ..., result)

    return writing


def _refuse_overlap(x: Tensor, key: Any, source: Any) -> None:
    """In x -= x[0], PyTorch's answer depends on the order in which it goes through x."""
    if x.aliases is not None and getattr(source, "aliases", None) is x.aliases:
        xp, target = array_module(x.data), x.data[key]
        if xp.shares_memory(target, source.data) and not _is_same(target, source.data):
            raise TypeError("this would change its input as it goes. Write .clone() after that.")


def _is_same(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool(((a == b) | (a != a)).all())  # NaN is not equal to itself


def require_own_memory(x: Tensor) -> None:
    others = [data_of(other) for other in (x.aliases or {}).values() if other is not x]
    if any(array_module(x.data).may_share_memory(x.data, other) for other in others):
        raise TypeError(
            "this tensor shares its memory with another, and backward cannot follow a change to "
            "both. Work on x.clone(), or compute it inside `with no_grad():`. For x[0] += y, "
            "write x[0] = x[0] + y."
        )


@overridable
def write(x: Tensor, key: Any, value: Any) -> Tensor:
    """x[key] = value, for a key of NumPy's."""
    value = wrapped(value)
    value = converted(value if is_float(x.dtype) else value.detach(), x.dtype, x.device)
    is_recorded = recording.get() and (x.requires_grad or value.requires_grad)
    if x.is_writable and not is_recorded:
        if not getattr(x.data.flags, "writeable", True):
            raise TypeError("an expanded tensor has one place for many numbers. Write x.clone().")
        _refuse_overlap(x, key, value)
        x.data[key] = value.data
        return x
    if is_recorded and x.requires_grad and x.node is None:
        raise TypeError(
            "a weight cannot change in place while ops are recorded. To update it, do this inside "
            "`with no_grad():`. For a new tensor, write x = x + y."
        )
    require_own_memory(x)
    is_whole = key is ... and value.shape == x.shape and not value.is_writable  # as after `+=`
    new = value if is_whole else extras.index_put(x, value, key)
    vars(x).update(data=new.data, is_writable=new.is_writable, aliases=None)
    if is_recorded:
        vars(x).update(node=new.node, requires_grad=new.requires_grad)
    return x
