"""What must be known of an architecture, to turn its tensors into our parameters and back."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from minitfm.errors import InputError
from minitfm.nn import Module
from minitfm.pretrained.options import Options
from minitfm.pretrained.tensors import Stored


@dataclass(frozen=True, kw_only=True)
class Layout:
    model: Callable[..., Any]
    settings: Callable[..., Any]  # the class of our config
    sizes: Mapping[str, tuple[str, Any]]  # for each of our settings, their key and its default
    parts: Callable[[Options, Collection[str]], dict[str, Any]]  # our other settings; see `config`
    # Our name for each layer, and theirs. "#" is a number, and "|0" is the first of three parts.
    names: Mapping[str, str]
    prefix: str = ""  # on each of their names but the head's. Some checkpoints leave it out
    respellings: Mapping[str, str] = field(default_factory=dict)  # where else checkpoints differ
    transposed: bool = True  # PyTorch's Linear stores [outputs, inputs]
    copies: Mapping[str, str] = field(default_factory=dict)  # tensors that may repeat another
    unused: str = ""  # a pattern for the tensors that play no part in the model's output
    described: Callable[[Any], dict[str, Any]] | None = None  # `parts` in reverse, for an export

    def config(self, options: Options, tensors: Collection[str]) -> Any:
        """Ours, from their options and the names of their tensors."""
        sizes = {ours: options.get(*theirs) for ours, theirs in self.sizes.items()}
        return self.settings(**sizes | self.parts(options, tensors))

    def plain(self, name: str) -> str:
        """A tensor's name as the table spells it. torch.compile leaves its mark on names."""
        name = name.replace("_orig_mod.", "").removeprefix(self.prefix)
        for pattern, replacement in self.respellings.items():
            name = re.sub(pattern, replacement, name)
        return name

    def their_name(self, ours: str) -> tuple[str, int | None]:
        """The tensor that holds one of our parameters, and which third of it if not the whole."""
        if ours in self.names:  # a tensor of theirs that belongs to no layer
            return self.names[ours], None
        layer, _, kind = ours.rpartition(".")
        counted = r"(?<!residuals\.)\b\d+"  # the numbers of layers and of experts
        theirs, _, third = self.names[re.sub(counted, "#", layer)].partition("|")
        for number in re.findall(counted, layer):
            theirs = theirs.replace("#", number, 1)
        return f"{theirs}.{'bias' if kind == 'bias' else 'weight'}", int(third) if third else None

    def fill(self, model: Module, tensors: Mapping[str, Stored]) -> None:
        """Gives every parameter its values."""
        places = {ours: self.their_name(ours) for ours, _ in model.named_parameters()}
        tensors = self._accounted_for(dict(tensors), {theirs for theirs, _ in places.values()})
        for ours, parameter in model.named_parameters():
            theirs, third = places[ours]
            values = tensors[theirs].read()
            if values.ndim > 2:  # a convolution's [outputs, ...], or a table under axes of size 1
                values = values.reshape(len(values), -1) if ours.endswith(".weight") else values[0]
            values = values.T if self.transposed and ours.endswith(".weight") else values
            values = values if third is None else np.array_split(values, 3, axis=-1)[third]
            if values.shape != parameter.shape:
                raise InputError(
                    f"{theirs} has shape {tensors[theirs].shape}, which does not fit the sizes in "
                    "config.json. Use the config that the weights were saved with."
                )
            parameter.data = (
                values if values.flags.c_contiguous and third is None else values.copy()
            )

    def tensors_of(self, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """`fill` in reverse. Queries, keys and values come in the order to be joined in."""
        parts: dict[str, list[np.ndarray]] = {}
        for ours, values in weights.items():
            theirs, _ = self.their_name(ours)
            name = theirs if re.match("lm_head|final_logits", theirs) else self.prefix + theirs
            is_turned = self.transposed and ours.endswith(".weight")
            parts.setdefault(name, []).append(values.T if is_turned else values)
        return {
            name: np.ascontiguousarray(np.concatenate(each, -1)) for name, each in parts.items()
        }

    def _accounted_for(self, tensors: dict[str, Stored], needed: set[str]) -> dict[str, Stored]:
        """Every tensor must be needed, or be a true copy of one that is, or be known as unused."""
        for copy, original in self.copies.items():  # a tied table is saved under any of its names
            if copy in tensors and copy not in needed:
                tensors.setdefault(original, tensors[copy])
        if missing := needed - tensors.keys():
            raise InputError(
                f"it lacks {_listed(missing)}. Use a whole checkpoint, and its config."
            )
        spare = {name for name in tensors.keys() - needed if not re.fullmatch(self.unused, name)}
        if left_over := spare - self.copies.keys():
            raise InputError(
                f"the model that its config.json describes has no place for {_listed(left_over)}. "
                "Use a checkpoint with no added head or adapter, and with its own config."
            )
        for name in spare:
            if not np.array_equal(tensors[name].read(), tensors[self.copies[name]].read()):
                raise InputError(
                    f"{name} differs from {self.copies[name]}, and config.json makes them one. "
                    "Fix tie_word_embeddings there."
                )
        return tensors


def _listed(names: Collection[str]) -> str:
    first, others = sorted(names)[0], len(names) - 1
    return f"the tensor {first}" + (f" and {others} more" if others else "")
