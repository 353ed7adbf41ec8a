"""LoRA's adapters as the folder that peft lays over the model that they were trained on."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
from safetensors.numpy import save

from minitfm.pretrained.layout import Layout


def adapter_files(
    layout: Layout, weights: Mapping[str, np.ndarray], base: str | None, task_type: str
) -> dict[str, Any]:
    """`weights` has each adapter's A and B, as LAYER.adapter.down.weight and .up.weight."""
    parts: dict[str, Any] = defaultdict(dict)
    for name, down in weights.items():
        if (layer := name.removesuffix(".adapter.down.weight")) != name:
            theirs, third = layout.their_name(f"{layer}.weight")
            module = layout.prefix + theirs.removesuffix(".weight")
            parts[module][third] = down, weights[f"{layer}.adapter.up.weight"]

    tensors, ranks = {}, {}
    for module, thirds in parts.items():
        # GPT-2 makes queries, keys and values in one layer. Our three adapters are one of thrice
        # the rank there: [xA₁B₁ | xA₂B₂ | xA₃B₃] = x [A₁ | A₂ | A₃] diag(B₁, B₂, B₃).
        downs, ups = zip(*(thirds[third] for third in sorted(thirds)), strict=True)
        up = np.block([[b * (i == j) for j in range(len(ups))] for i, b in enumerate(ups)])
        for letter, matrix in (("A", np.hstack(downs)), ("B", up)):
            tensors[f"base_model.model.{module}.lora_{letter}.weight"] = matrix.T.copy()
        ranks[module] = len(up)

    rank = min(ranks.values())
    others = {module: own for module, own in ranks.items() if own != rank}
    config: dict[str, Any] = {
        "peft_type": "LORA",
        "task_type": task_type,
        "base_model_name_or_path": base,
    }
    config |= {"target_modules": sorted(ranks), "fan_in_fan_out": not layout.transposed}
    # peft multiplies an adapter's output by alpha / rank, and ours are not scaled.
    config |= {"r": rank, "lora_alpha": rank, "rank_pattern": others, "alpha_pattern": others}
    return {
        "adapter_config.json": config,
        "adapter_model.safetensors": save(tensors, {"format": "pt"}),
    }
