"""minitfm train: its arguments, and the samples and advice that it ends with."""

import re
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections import defaultdict
from pathlib import Path
from typing import Any

from minitfm.cli.options import add_architecture, add_device, add_encoding
from minitfm.data.corpus import Corpus
from minitfm.data.running_text import Text
from minitfm.errors import InputError
from minitfm.fields import description
from minitfm.models import ModelConfig
from minitfm.parallel.ranks import is_leader
from minitfm.pipelines.base import Pipeline
from minitfm.pipelines.classifier import Classifier
from minitfm.pipelines.encoder import TextEncoder
from minitfm.pipelines.generator import TextGenerator
from minitfm.pipelines.translator import Translator
from minitfm.runs import presets
from minitfm.runs.architecture import class_of
from minitfm.runs.families import family_of
from minitfm.runs.settings import DEFAULTS
from minitfm.terminal import own_command, show
from minitfm.training.plan import choose_family
from minitfm.training.tasks import TASKS, held_out_gap
from minitfm.training.train import train
from minitfm.training.validation import evenly_spread

SHOWN = 5  # translations printed at the end


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="RUN", help="the folder to write (default: a new one under runs/)")
    about = "continue the run in RUN, or start it if there is none"
    add("--resume", action="store_true", help=about)
    add_training_arguments(parser)


def add_training_arguments(parser: ArgumentParser) -> None:
    add, by_family = parser.add_argument, defaultdict(list)
    for name, preset in presets.PRESETS.items():
        by_family[family_of(preset.model).in_words].append(name)
    add(
        "data",
        nargs="*",
        metavar="DATA",
        help="multi30k, two aligned files, one table, an archive, or a folder of train.*, val.* "
        "and test* files; for a language model or an encoder, text files; for --preset vit, a "
        "folder with a folder of images for each label (default: the synthetic toy corpus)",
    )
    add("--pair", metavar="en-de", help="source and target: language codes or column names")
    add_encoding(parser)
    add(
        "--preset",
        metavar="NAME",
        help="; ".join(f"{family}: {', '.join(names)}" for family, names in by_family.items())
        + " (default: a translator that suits the data)",
    )
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change one setting")
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", metavar="M", help="train this long; the schedule fits it")
    budget.add_argument("--steps", metavar="N", help="train this many steps")
    add_device(parser)
    add_architecture(parser)
    add("--seed", metavar="S", help="the same seed and threads give the same weights (default: 0)")
    add(
        "--init",
        metavar="MODEL",
        help='fine-tune: start from a run folder, "bundled", a Hugging Face folder or a hub name',
    )

    parser.formatter_class = RawDescriptionHelpFormatter
    groups: dict[str, Any] = {
        "settings for --set": [DEFAULTS.training],
        "for every model": [ModelConfig()],
        "for a translator": [DEFAULTS.model, DEFAULTS.search],
        "for a language model or an encoder": presets.PRESETS["bert"].sections().values(),
        "for a classifier of images": [presets.PRESETS["vit"].model],
    }
    lines, listed = [], set()
    for title, sections in groups.items():
        keys = [
            (key, section) for section in sections for key in vars(section) if key not in listed
        ]
        lines += ["", f"{title}:", *(f"  {k:16} {description(s, k)['meaning']}" for k, s in keys)]
        listed |= {key for key, _ in keys}
    parser.epilog = "\n".join(lines[1:])


def run(arguments: Namespace) -> int:
    settings = settings_in(arguments)
    choices = {key: vars(arguments)[key] for key in ("out", "preset", "init", "resume")}
    kind, family = class_of(arguments.architecture), choose_family(arguments.data, **choices)
    family.usual.check_keys(settings)  # before a large corpus is read
    corpus: Any = TASKS[family.learns].read(arguments.data, arguments.pair, arguments.encoding)
    trained = train(corpus, device=arguments.device, architecture=kind, **choices, **settings)
    if is_leader() and isinstance(trained, Translator):
        _show_translations(trained, corpus)
        _suggest_commands(trained, corpus, arguments)
    elif is_leader() and isinstance(trained, Classifier):
        show(f"\nThe model and curves.png are in {trained.folder}. Try next:")
        show(f"  {own_command('classify', *_run_of(trained, arguments), corpus.val[0][0])}")
    elif is_leader() and isinstance(trained, TextGenerator | TextEncoder):
        _show_text(trained, corpus, arguments)
    return 0


def settings_in(arguments: Namespace) -> dict:
    settings = {}
    for word in arguments.data:
        if re.fullmatch(r"[\w-]+=[\w.+-]+", word) and not Path(word).exists():
            raise InputError(f"{word} is not a file. Give each setting its own flag: --set {word}")
    for assignment in arguments.set:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, as in --set heads=4, not {assignment!r}.")
        settings[key.strip().replace("-", "_")] = value.strip()
    for key in ("minutes", "steps", "seed"):
        if getattr(arguments, key) is not None:
            settings[key] = getattr(arguments, key)
    return settings


def _show_translations(translator: Translator, corpus: Corpus) -> None:
    pairs = corpus.test if len(corpus.test) else corpus.val
    shown = evenly_spread(len(pairs), SHOWN)
    sources, references = [pairs.sources[i] for i in shown], [pairs.targets[i] for i in shown]
    show("\nSentences that the model was not trained on:")
    for source, translation, reference in zip(
        sources, translator.translate(sources, split=False), references, strict=True
    ):
        show(f"\n  {source}\n  {translation}")
        if translation != reference:
            show(f"  (reference: {reference})")
    if corpus.is_toy:
        scores = translator.evaluate(pairs.sources, pairs.targets)
        show(
            f"\n{scores.exact:.1%} of {scores.sentences} held-out synthetic sentences are exactly "
            "right. This model knows the toy grammar's words and no others."
        )


def _suggest_commands(translator: Translator, corpus: Corpus, arguments: Namespace) -> None:
    run, sentence = _run_of(translator, arguments), corpus.val.sources[len(corpus.val) // 2]
    show(f"\nThe model and curves.png are in {translator.folder}. Try next:")
    show(f"  {own_command('translate', *run, '--text', sentence.lstrip('-'))}")
    if corpus.is_toy:
        show("and then, for real English and German:")
        show(f"  {own_command('train', 'multi30k', '--minutes', 10)}")
    elif len(corpus.test):
        data = [*arguments.data, *_as_given(arguments, "pair", "encoding")]
        show(f"  {own_command('evaluate', *run, *data)}")


def _show_text(trained: TextGenerator | TextEncoder, text: Text, arguments: Namespace) -> None:
    if isinstance(trained, TextGenerator):
        show(f"\nSomething that the model wrote:\n\n{trained.generate(seed=0).strip()}")
        command, option = "generate", ["--prompt", text.train.split(maxsplit=1)[0][:8].lstrip("-")]
    else:
        question, guesses = held_out_gap(trained, text)
        show(f"\nHeld-out text, and the model's guesses:\n\n  {question}\n  {guesses}")
        command, option = "fill", ["--text", question]
    show(f"\nThe model and curves.png are in {trained.folder}. Try next:")
    show(f"  {own_command(command, *_run_of(trained, arguments), *option)}")


def _run_of(trained: Pipeline, arguments: Namespace) -> list[str]:
    """The words that open this run again."""
    return [str(trained.folder), *_as_given(arguments, "architecture")]


def _as_given(arguments: Namespace, *options: str) -> list[str]:
    given = {option: value for option in options if (value := vars(arguments)[option])}
    return [word for option, value in given.items() for word in (f"--{option}", value)]
