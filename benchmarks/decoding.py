"""Races of translating and generating, against transformers and CTranslate2."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import minitfm
from benchmarks.turns import Race, Turn, peak_megabytes, timed, timed_steps
from minitfm.machine import usable_cores
from minitfm.pipelines.scoring import score

BEAM, BATCH_SIZES, SHORT_LINES = 4, (16, 32, 64), 20_000
GPT2, PROMPT = "openai-community/gpt2", "The old lighthouse keeper climbed the stairs every night,"
Translate = Callable[[list[str]], list[str]]


def exported(scratch: Path) -> Path:
    """The bundled model as transformers reads it, with CTranslate2's form beside it."""
    from ctranslate2.converters import TransformersConverter

    if not (folder := scratch / "marian").exists():
        minitfm.export(minitfm.load(), folder)
        TransformersConverter(str(folder)).convert(str(folder.with_name("ct2")))
    return folder


def with_transformers(folder: Path, batch_size: int, device: str = "cpu") -> Translate:
    import torch
    from transformers import MarianMTModel, MarianTokenizer

    torch.set_num_threads(usable_cores())
    tokenizer, model = (
        MarianTokenizer.from_pretrained(folder),
        MarianMTModel.from_pretrained(folder).to(device),
    )

    @torch.inference_mode()
    def translate(lines: list[str]) -> list[str]:
        rows, found = sorted(range(len(lines)), key=lambda row: len(lines[row])), {}
        for first in range(0, len(rows), batch_size):
            batch = rows[first : first + batch_size]
            inputs = tokenizer([lines[row] for row in batch], padding=True, return_tensors="pt")
            inputs = inputs.to(device)
            limit = inputs.input_ids.shape[1] + 50
            ids = model.generate(**inputs, num_beams=BEAM, max_length=limit, early_stopping=True)
            ids = ids.cpu()
            found.update(
                zip(batch, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
            )
        return [found[row] for row in range(len(lines))]

    return translate


def with_ctranslate2(folder: Path, batch_size: int) -> Translate:
    # CTranslate2 would import these two, which it needs only to convert a model.
    sys.modules["torch"] = sys.modules["transformers"] = None
    import ctranslate2
    import sentencepiece

    pieces = sentencepiece.SentencePieceProcessor(str(folder / "source.spm"))
    cores = {"inter_threads": usable_cores(), "intra_threads": 1}  # faster than all on one batch
    model = ctranslate2.Translator(str(folder.with_name("ct2")), compute_type="float32", **cores)

    def translate(lines: list[str]) -> list[str]:
        sources = [[*row, "</s>"] for row in pieces.encode(lines, out_type=str)]
        results = model.translate_batch(sources, beam_size=BEAM, max_batch_size=batch_size)
        return [pieces.decode(result.hypotheses[0]) for result in results]

    return translate


def with_minitfm() -> Translate:
    return partial(minitfm.load().translate, beam=BEAM, split=False)


def fastest(rival: Callable[[Path, int], Translate], folder: Path) -> Translate:
    """With the batch size that is best on validation sentences."""
    trial = list(minitfm.load_corpus("multi30k").val.sources[:256])

    def seconds(batch_size: int) -> float:
        translate = rival(folder, batch_size)
        translate(trial[:16])
        return timed(translate, trial)[0]

    return rival(folder, min(BATCH_SIZES, key=seconds))


def translating(build: Callable[[], Translate], least_bleu: float) -> Iterator[Turn]:
    translate, test = build(), minitfm.load_corpus("multi30k").test
    lines = list(test.sources)
    translate(lines[:64])
    for _ in range(3):
        seconds, translations = timed(translate, lines)
        yield Turn(seconds, peak_megabytes())
    if score(translations, test.targets).bleu < least_bleu:
        raise SystemExit("a contender translated worse, so its speed does not compare")


def beam_search(scratch: Path) -> Race:
    folder, test = exported(scratch), minitfm.load_corpus("multi30k").test
    least_bleu = score(with_minitfm()(list(test.sources)), test.targets).bleu - 1
    builds = {
        "minitfm": with_minitfm,
        "CTranslate2": partial(fastest, with_ctranslate2, folder),
        "transformers": partial(fastest, with_transformers, folder),
    }
    return {name: partial(translating, build, least_bleu) for name, build in builds.items()}


def our_file(file: Path) -> Iterator[Turn]:
    from minitfm.cli import main

    options = ["--input", str(file), "--output", f"{file}.de", "--beam", str(BEAM)]
    seconds, status = timed(main, ["translate", *options, "--device", "cpu"])
    assert status == 0
    yield Turn(seconds, peak_megabytes())


def their_file(file: Path, folder: Path) -> Iterator[Turn]:
    lines = file.read_text("utf-8").splitlines()
    seconds, _ = timed(with_ctranslate2(folder, max(BATCH_SIZES)), lines)
    yield Turn(seconds, peak_megabytes())


def short_lines(scratch: Path) -> Race:
    file, sources = scratch / "short.en", list(minitfm.load_corpus("tatoeba").train.sources)
    lines = sources[:: len(sources) // SHORT_LINES][:SHORT_LINES]
    file.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return {
        "minitfm": partial(our_file, file),
        "CTranslate2": partial(their_file, file, exported(scratch)),
    }


def from_the_shell(*arguments: str) -> Iterator[Turn]:
    """As once installed, with its bytecode compiled, which the first run sees to."""
    command = [sys.executable, "-E", *arguments]  # -E ignores PYTHONDONTWRITEBYTECODE
    home = Path(minitfm.__file__).parents[1]
    run = partial(subprocess.run, command, cwd=home, capture_output=True, check=True)
    run()
    for _ in range(11):
        yield Turn(timed(run)[0])


def one_sentence() -> Race:
    translate = "-m", "minitfm", "translate", "--text", "A dog runs on the beach."
    return {
        "minitfm": partial(from_the_shell, *translate),
        "`import numpy` alone": partial(from_the_shell, "-c", "import numpy"),
    }


def our_gpt2(tokens: int) -> Callable[[str], str]:
    return partial(minitfm.load(GPT2).generate, tokens=tokens, temperature=0)


def their_gpt2(tokens: int) -> Callable[[str], str]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(usable_cores())
    tokenizer = AutoTokenizer.from_pretrained(GPT2)
    model = AutoModelForCausalLM.from_pretrained(GPT2, dtype=torch.float32)

    @torch.inference_mode()
    def generate(prompt: str) -> str:
        inputs = tokenizer(prompt, return_tensors="pt")
        ids = model.generate(**inputs, max_new_tokens=tokens, do_sample=False)
        return tokenizer.decode(ids[0, inputs.input_ids.shape[1] :])

    return generate


def generating(build: Callable, tokens: int, wanted: str) -> Iterator[Turn]:
    generate = build(tokens)

    def step(prompt: str) -> None:
        if generate(prompt) != wanted:
            raise SystemExit("a contender wrote another text, so its speed does not compare")

    return timed_steps(step, [[PROMPT]] * 4)


def gpt2(tokens: int) -> Race:
    wanted, builds = our_gpt2(tokens)(PROMPT), {"minitfm": our_gpt2, "transformers": their_gpt2}
    return {name: partial(generating, build, tokens, wanted) for name, build in builds.items()}
