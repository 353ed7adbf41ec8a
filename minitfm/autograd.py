"""Reverse-mode differentiation: remember each op on the way forward, apply the chain rule back.

An op is a function on arrays that returns its result and a `backward` closure. Given the gradient
of the loss with respect to the result, the closure returns the gradients of the op's inputs. The
engine knows no calculus. It calls the closures in the right order and adds up what they return.
"""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

import minitfm  # for minitfm.Tensor: an op returns a tensor, and a tensor's `+` is an op
from minitfm.backend import Array, array_module, to_device
from minitfm.context import override_of, recording, snapshots
from minitfm.errors import misshapen

if TYPE_CHECKING:
    from minitfm.tensors.tensor import Tensor

Backward: TypeAlias = Callable[[Array], tuple[Array, ...]]
Vertex: TypeAlias = "Node | Tensor"  # the graph is made of nodes, with tensors at its leaves


@dataclass(eq=False, slots=True)
class Node:
    """One use of an op. It points back at its inputs, never at its result, so there are no cycles.

    It holds no values either: an array stays in memory only if some backward closure needs it.
    """

    name: str
    backward: Backward | None  # None once it has run
    inputs: tuple[Vertex | None, ...]  # None for an argument that needs no gradient
    shape: tuple[int, ...]
    dtype: np.dtype


class Op:
    """What `@op` makes of a function on arrays: a function on tensors that records each use."""

    def __init__(self, on_arrays: Callable[..., tuple[Array, Backward]]) -> None:
        functools.update_wrapper(self, on_arrays)
        self.name = on_arrays.__name__
        self.on_arrays = on_arrays

    def __call__(self, *arguments: Any, **settings: Any) -> Tensor:
        return (override_of(self) or self.apply)(*arguments, **settings)

    def apply(self, *arguments: Any, **settings: Any) -> Tensor:
        inputs = tuple(map(vertex_of, arguments))
        is_recorded = recording.get() and set(inputs) - {None}
        unwrap = snapshot if is_recorded and snapshots.get() else data_of
        returned = self.on_arrays(*map(unwrap, arguments), **self._constants(settings, unwrap))
        if not (isinstance(returned, tuple) and len(returned) == 2 and callable(returned[1])):
            raise TypeError(f"{self.name}: an op must end with `return result, backward`")
        result, backward = minitfm.Tensor(returned[0]), returned[1]
        if is_recorded:
            result.record(Node(self.name, backward, inputs, result.data.shape, result.data.dtype))
        return result

    def _constants(self, settings: dict[str, Any], unwrap: Callable[[Any], Any]) -> dict[str, Any]:
        for name, value in settings.items():
            if vertex_of(value) is not None:
                raise TypeError(f"{self.name}: pass tensors by position; keywords get no gradient")
            settings[name] = unwrap(value)
        return settings

    def __deepcopy__(self, _: object) -> Op:  # a copy of a model uses the same ops
        return self


def op(on_arrays: Callable[..., tuple[Array, Backward]]) -> Op:
    """Decorates a function on arrays that ends with `return result, backward`.

    `backward(dy)` returns a tuple with the gradient of each input, in order. Arguments that have
    no gradient (ids, masks, settings) come last and are left out. Neither function may change the
    arrays that it is given.
    """
    return Op(on_arrays)


def vertex_of(argument: object) -> Vertex | None:
    if isinstance(argument, minitfm.Tensor) and argument.requires_grad:
        return argument.node or argument
    return None


def data_of(argument: Any) -> Any:
    return argument.data if isinstance(argument, minitfm.Tensor) else argument


def snapshot(argument: Any) -> Any:
    """Backward needs the values that forward saw, so an op gets a copy of whatever may change."""
    if isinstance(argument, minitfm.Tensor):
        return argument.data.copy(order="K") if argument.is_writable else argument.data
    is_array = isinstance(argument, array_module(argument).ndarray)
    may_change = is_array and not isinstance(argument.base, bytes)  # a long causal mask cannot
    return argument.copy(order="K") if may_change else argument


def backpropagate(output: Tensor, upstream: Array | None = None) -> Iterator[tuple[Vertex, Array]]:
    """Yields every vertex behind `output` with its gradient, freeing the graph as it goes.

    A value that was used three times has three gradients, and the chain rule adds them. So a
    vertex waits until all of its uses have reported, and only then passes the sum on.
    """
    root = vertex_of(output)
    if root is None:
        raise RuntimeError(
            "this tensor has no history to differentiate: give an input requires_grad=True, "
            "and compute it outside no_grad()"
        )
    waiting_for = _count_uses(root)
    partial_sums = {root: _first_gradient(output, upstream)}
    ready = [root]
    while ready:
        vertex = ready.pop()
        gradient = partial_sums.pop(vertex)
        yield vertex, gradient
        if isinstance(vertex, Node):
            for parent, term in _run_backward(vertex, gradient):
                earlier = partial_sums.get(parent)
                partial_sums[parent] = term if earlier is None else earlier + term
                waiting_for[parent] -= 1
                if waiting_for[parent] == 0:
                    ready.append(parent)


def gradients(output: Tensor, inputs: Sequence[Tensor], upstream: Array = None) -> list[Array]:
    """∂output/∂input for each of `inputs`, as arrays, returned rather than stored in `.grad`.

    Nothing shared is written, so several threads may do this over the same parameters at once.
    """
    wanted, found = {vertex_of(x) for x in inputs}, {}
    for vertex, gradient in backpropagate(output, upstream):
        if vertex in wanted:
            found[vertex] = gradient
    return [
        found[v] if (v := vertex_of(x)) in found else array_module(x.data).zeros_like(x.data)
        for x in inputs
    ]


def _count_uses(root: Vertex) -> Counter[Vertex]:
    """How often each vertex is an input. A loop, since recursion would limit the graph's depth."""
    uses: Counter[Vertex] = Counter()
    unvisited = [root]
    while unvisited:
        vertex = unvisited.pop()
        if not isinstance(vertex, Node):
            continue
        if vertex.backward is None:
            raise RuntimeError(
                f"backward has already been through this {vertex.name} and freed it: "
                "run the forward pass again"
            )
        for parent in vertex.inputs:
            if parent is not None:
                uses[parent] += 1
                if uses[parent] == 1:
                    unvisited.append(parent)
    return uses


def _first_gradient(output: Tensor, upstream: Array | None) -> Array:
    if upstream is None:
        if output.data.size != 1:
            raise ValueError(
                f"backward starts from one number, not shape {output.shape}: "
                "call .sum() first, or pass the upstream gradient"
            )
        return array_module(output.data).ones_like(output.data)  # ∂output/∂output
    upstream = to_device(data_of(upstream), output.device).astype(output.dtype, copy=False)
    if upstream.shape != output.shape:
        raise ValueError(f"the upstream gradient has shape {upstream.shape}, not {output.shape}")
    return upstream


def _run_backward(node: Node, dy: Array) -> Iterator[tuple[Vertex, Array]]:
    """Calls one closure, lets go of it, and checks what it returned."""
    assert node.backward is not None
    returned, inputs = node.backward(dy), node.inputs
    node.backward, node.inputs = None, ()
    if not isinstance(returned, tuple):
        raise TypeError(f"{node.name}: backward must return a tuple, as in `return (dx,)`")
    for position, parent in enumerate(inputs):
        if parent is None:
            continue
        if position >= len(returned) or (dx := returned[position]) is None:
            raise TypeError(f"{node.name}: backward gave no gradient for argument {position}")
        if (shape := getattr(dx, "shape", ())) != parent.shape:  # it would broadcast silently
            raise TypeError(f"{node.name}: {misshapen(position, parent.shape, shape)}")
        if not hasattr(dx, "dtype") or dx.dtype != parent.dtype:  # one stray float64
            dx = array_module(dx).asarray(dx, parent.dtype)  # would slow all after it
        yield parent, dx
