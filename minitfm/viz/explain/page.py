"""The files in `web/` and the model's numbers, joined into one page that needs nothing else."""

import base64
import json
from importlib.resources import files
from typing import Any

import numpy as np

SCRIPTS = ("elements", "sums", "figures", "map", "attention", "layers", "writing", "page")


def page(story: dict[str, Any]) -> str:
    """The user's text reaches the page only as data, never as markup."""

    def read(name: str) -> str:
        return files(__package__).joinpath("web").joinpath(name).read_text(encoding="utf-8")

    data = json.dumps(story, default=_packed, separators=(",", ":"))
    html = read("page.html").replace("{{style}}", read("page.css"))
    html = html.replace("{{script}}", "\n".join(read(f"{name}.js") for name in SCRIPTS))
    return html.replace("{{data}}", data.replace("<", "\\u003c"))  # no "</script>" survives


def _packed(values: np.ndarray) -> dict[str, Any]:
    """As bytes, a number takes a quarter of the room that its digits would."""
    are_shades = values.dtype == np.int8
    stored = base64.b64encode(values.astype("i1" if are_shades else "<f4").tobytes())
    return {"shape": values.shape, "areShades": are_shades, "bytes": stored.decode()}
