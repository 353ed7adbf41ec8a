"""minitfm train: its arguments, and the samples and advice that it ends with."""

import re
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from collections import defaultdict
from pathlib import Path
from typing import Any

from minitfm.cli.options import add_architecture, add_device, add_encoding
from minitfm.errors import InputError
from minitfm.fields import description
from minitfm.models import ModelConfig
from minitfm.parallel.ranks import is_leader
from minitfm.runs import presets
from minitfm.runs.settings import DEFAULTS
from minitfm.runs.tasks import task_of
from minitfm.terminal import own_command, show
from minitfm.training.request import Request
from minitfm.training.train import carry_out


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", metavar="RUN", help="the folder to write (default: a new one under runs/)")
    about = "continue the run in RUN, or start it if there is none. A run finds its own DATA"
    add("--resume", action="store_true", help=about)
    add_training_arguments(parser)


def add_training_arguments(parser: ArgumentParser) -> None:
    add, by_family = parser.add_argument, defaultdict(list)
    for name, preset in presets.PRESETS.items():
        by_family[task_of(preset.model).in_words].append(name)
    add(
        "data",
        nargs="*",
        metavar="DATA",
        help="tatoeba, multi30k or both, two aligned files, one table, an archive, or a folder of "
        "train.*, val.* and test* files; for a language model, text or conversations; for an "
        "encoder, text or a table of texts and labels; for --preset vit, a folder with a folder of "
        "images for each label (default: the synthetic toy corpus)",
    )
    about = "two languages, or two columns: source and target, question and answer, text and label"
    add("--pair", metavar="A,B", help=about)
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
    keys = "data", "pair", "encoding", "out", "preset", "init", "resume", "device"
    request = Request(
        **{key: vars(arguments)[key] for key in keys}, settings=settings_in(arguments)
    )
    task, trained = carry_out(request)
    if is_leader():
        lines, commands = task.showcase(trained)
        show("\n".join(["", *lines, ""] if lines else [""]))
        show(f"The model and curves.png are in {trained.folder}. Try next:")
        needed = (key for key in ("architecture", "logits_processor") if key in request.code)
        code = [
            word for key in needed for word in (f"--{key.replace('_', '-')}", request.settings[key])
        ]
        for command, *options in commands:
            show(f"  {own_command(command, trained.folder, *code, *options)}")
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
    for key in ("minutes", "steps", "seed", "architecture"):
        if getattr(arguments, key) is not None:
            settings[key] = getattr(arguments, key)
    return settings
