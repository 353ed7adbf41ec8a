"""Whole runs with experts, with LoRA, from a Marian checkpoint, and on images."""

import json

import numpy as np
import pytest
from PIL import Image
from small_runs import PAIRS, records, stored, train_small, write_corpus

import minitfm
from minitfm import InputError
from minitfm.data.image_folder import load_image_folder

QUIET = {"quiet": True, "device": "cpu"}


def test_a_run_with_experts_resumes_exactly(tmp_path):
    options = {"experts": 3, "schedule": "constant"}
    train_small(tmp_path / "whole", **options)
    train_small(tmp_path / "parts", steps=4, **options)
    train_small(tmp_path / "parts", resume=True, **options)
    assert stored(tmp_path / "parts") == stored(tmp_path / "whole")


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_lora_changes_only_adapters_resumes_exactly_and_leaves_a_plain_model(optimizer, tmp_path):
    start, data = train_small(tmp_path / "start"), write_corpus(tmp_path)
    options = QUIET | {"init": start.folder, "optimizer": optimizer, "lora_rank": 2, "keep": "last"}
    options |= {"schedule": "constant", "weight_decay": 0.1, "average_last": 2, "validate_every": 4}
    tuned = minitfm.train(data, out=tmp_path / "whole", steps=12, **options)
    minitfm.train(data, out=tmp_path / "parts", steps=4, **options)
    minitfm.train(data, out=tmp_path / "parts", steps=12, resume=True, **QUIET)
    before, state = stored(start.folder, "model.safetensors"), stored(tuned.folder)
    assert state == stored(tmp_path / "parts")
    assert all(state[f"weights/{name}"] == values for name, values in before.items())
    assert all(".adapter." in name for name in state if not name.startswith("weights/"))
    after = stored(tuned.folder, "model.safetensors")
    assert {name for name in after if after[name] != before[name]} == {
        name for name in before if name.endswith(".weight")
    }
    losses = [record["val_loss"] for record in records(tuned.folder, "val_loss")]
    assert losses[-1] < losses[0]
    with pytest.raises(InputError, match="lora_rank=2, not 4"):
        minitfm.train(data, out=tmp_path / "parts", steps=20, resume=True, lora_rank=4, **QUIET)


def test_lora_needs_a_model_to_adapt(tmp_path):
    with pytest.raises(InputError, match="--init"):
        train_small(tmp_path / "run", lora_rank=2)


@pytest.mark.filterwarnings("ignore:the model has trained on")
def test_a_marian_checkpoint_scores_as_its_original_fine_tunes_and_is_exported_again(tmp_path):
    ours, data = train_small(tmp_path / "start", steps=60), write_corpus(tmp_path, PAIRS[::-1])
    folder = minitfm.export(ours, tmp_path / "marian")
    uneven = write_corpus(
        folder, [(f"{a} " * (1 + i % 3), b * (1 + i % 2)) for i, (a, b) in enumerate(PAIRS)]
    )
    options = {"split": "all", "beam": 1, "pair": "source=1,target=2"}  # they are no translations
    losses = [minitfm.evaluate(m, uneven, **options).figures["loss"] for m in (ours, folder)]
    assert losses[1] == pytest.approx(losses[0], rel=0.01)  # Marian's lacks three special tokens
    options = QUIET | {"steps": 20, "learning_rate": 0.01, "keep": "last", "threads": 2}
    tuned = minitfm.train(data, init=folder, out=tmp_path / "tuned", **options)
    first, last = (record["val_loss"] for record in records(tuned.folder, "val_loss"))
    assert last < first
    again = minitfm.load(minitfm.export(tuned, tmp_path / "again"))
    lines = [source for source, _ in PAIRS[:3]]
    assert again.translate(lines) == tuned.translate(lines)


def write_album(folder, labels):
    """Noise, with a bright row whose place is the label."""
    rng = np.random.default_rng(0)
    for row, label in enumerate(labels):
        (folder / label).mkdir(parents=True)
        (folder / label / ".DS_Store").write_text("not an image")
        for number in range(22):
            pixels = rng.integers(0, 99, (8, 8), np.uint8)
            pixels[3 * row] = 255
            Image.fromarray(pixels).save(folder / label / f"{number}.png")
    return folder


def test_a_folder_of_images_is_learned_resumed_and_relabelled(cli, tmp_path):
    dataset = write_album(tmp_path / "rows", ["top", "über"])
    small = {"image_size": 8, "patch": 4, "layers": 1, "d_model": 16, "batch_tokens": 80}
    options = QUIET | small | {"preset": "vit", "schedule": "constant"}
    minitfm.train(dataset, out="whole", steps=40, **options)
    minitfm.train(dataset, steps=7, **options)
    assert cli("train", dataset, "--resume", "--steps", 40).status == 0
    assert stored("runs/rows") == stored("whole")
    assert records("whole", "val_accuracy")[-1]["val_accuracy"] == 1
    assert cli("classify", "whole", dataset / "über" / "1.png").out.split()[::2] == ["über", "top"]

    other = write_album(tmp_path / "other", ["a", "b", "c"])
    minitfm.train(other, init="whole", out="tuned", steps=60, learning_rate=0.02, **QUIET)
    lines = cli("classify", "tuned", other / "*" / "1.png", "--json").out.splitlines()
    assert [json.loads(line)["labels"][0]["label"] for line in lines] == ["a", "b", "c"]
    minitfm.train(other, init="whole", out="brief", steps=1, **QUIET)
    assert minitfm.load("brief").model.head.weight.data.any()  # a head of zeros is never kept
    for command in (
        ["generate", "whole"],
        ["attention", "whole", "--text", "a"],
        ["train", dataset],
    ):
        done = cli(*command)
        assert done.status == 2 and "images" in done.err


def test_a_folder_of_images_that_could_be_misread_is_refused(tmp_path):
    with pytest.raises(InputError, match="divided into splits"):
        load_image_folder(write_album(tmp_path / "splits", ["train", "test"]))
    dataset = write_album(tmp_path / "rows", ["a", "b"])
    (dataset / "a" / "film.mp4").write_text("no image")
    (dataset / "a" / "copy.PNG").write_bytes(twice := (dataset / "a" / "0.png").read_bytes())
    found = load_image_folder(dataset)
    assert (len(found.train), len(found.val), found.findings[0][-3:]) == (38, 6, " 2.")
    (dataset / "b" / "copy.png").write_bytes(twice)
    with pytest.raises(InputError, match="one image with two labels"):
        load_image_folder(dataset)
