"""A Vision Transformer from nothing, on scikit-learn's digits: python -m benchmarks.digits"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

import minitfm
from benchmarks import record

SEEDS = 0, 1, 2
OPTIONS = "--preset vit --steps 600"


def write_digits(folder: Path) -> list[tuple[np.ndarray, str]]:
    """Writes four in five as files to train on, and returns the others with their labels."""
    from sklearn.datasets import load_digits

    digits, held_out = load_digits(), []
    for turn, row in enumerate(np.random.default_rng(0).permutation(len(digits.target))):
        pixels, label = (digits.images[row] * 255 / 16).astype(np.uint8), str(digits.target[row])
        if turn % 5:
            (folder / label).mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(folder / label / f"{row}.png")
        else:
            held_out.append((pixels, label))
    return held_out


def measured(seed: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        held_out, began = write_digits(Path(folder, "digits")), time.perf_counter()
        command = f"-m minitfm train digits {OPTIONS} --seed {seed} --device cpu".split()
        subprocess.run([sys.executable, *command], cwd=folder, check=True, capture_output=True)
        seconds, model = time.perf_counter() - began, minitfm.load(Path(folder, "runs", "digits"))
    right = [model.classify(pixels)[0].text == label for pixels, label in held_out]
    return {"seed": seed, "seconds": round(seconds, 1), "right": sum(right), "of": len(right)}


def section(results: dict) -> str:
    rows = [
        [str(r["seed"]), f"{r['seconds']:.0f}", f"**{r['right'] / r['of']:.1%}** of {r['of']}"]
        for r in results["runs"]
    ]
    return f"""## A Vision Transformer on digits

`python -m benchmarks.digits` writes four in five of scikit-learn's 1,797 handwritten digits
(Alpaydin and Kaynak, UCI) to a folder, and times all of `minitfm train digits {OPTIONS}`.
The other fifth is the test, and plays no part in training or in choosing the model. It is drawn at
random, so its writers are those of the training images.

{record.table(["seed", "seconds", "right"], rows)}

Measured on {record.describe(results["environment"])}.
"""


def main() -> None:
    results = {"environment": record.environment(), "runs": list(map(measured, SEEDS))}
    record.save("digits", results)
    print(section(results))


if __name__ == "__main__":
    main()
