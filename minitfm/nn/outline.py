"""What `print(model)` shows: a line for each module, with its shapes and its parameter count."""

from collections.abc import Iterable
from typing import Any

from minitfm.tensors.tensor import Tensor

Line = tuple[str, str, str]  # the indented name, what it is, and how many parameters it holds


def outline(root: Any, parts: Iterable[tuple[str, Any]]) -> str:
    """`parts` are named, parents first. Layers that are built alike are shown once."""
    children: dict[str, list[tuple[str, Any]]] = {"": []}
    first_names: dict[int, str] = {id(root): ""}
    for name, part in list(parts)[1:]:
        parent = max(
            (each for each in children if name.startswith(f"{each}.")), key=len, default=""
        )
        children[parent].append((name.removeprefix(f"{parent}."), part))
        first_names.setdefault(id(part), name)
        if not isinstance(part, Tensor):
            children[name] = []

    def lines(label: str, path: str, module: Any) -> list[Line]:
        if first_names[id(module)] != path and module.parameter_count():
            return [(label, f"the same as {first_names[id(module)]}", "")]
        shapes = [f"{n} {list(p.shape)}" for n, p in children[path] if isinstance(p, Tensor)]
        what = f"{type(module).__name__}  {', '.join(shapes)}".rstrip()
        blocks: list[tuple[list[str], list[Line]]] = []  # with the names that share each
        for name, child in children[path]:
            if not isinstance(child, Tensor):
                block = lines("", f"{path}.{name}".removeprefix("."), child)
                stem, _, number = name.rpartition(".")
                is_next = blocks and number.isdigit() and blocks[-1][0][0].startswith(f"{stem}.")
                if is_next and blocks[-1][1] == block:
                    blocks[-1][0].append(number)
                else:
                    blocks.append(([name], block))
        found = [(label, what, f"{module.parameter_count():,}" if module.parameters() else "")]
        for names, (top, *rest) in blocks:
            each = " each" if names[1:] and top[2] else ""
            found.append((f"  {' to '.join(names[:1] + names[1:][-1:])}", top[1], top[2] + each))
            found += [(f"  {name}", *others) for name, *others in rest]  # type: ignore[misc]
        return found

    table = lines("", "", root)
    left, middle = (max(len(line[i]) for line in table) + 2 for i in (0, 1))
    rows = (f"{a:{left}}{b:{middle}}{c}" if a else f"{b:{left + middle}}{c}" for a, b, c in table)
    return "\n".join(row.rstrip() for row in rows)
