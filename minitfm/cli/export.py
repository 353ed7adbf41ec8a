"""minitfm export: a folder that transformers loads."""

from argparse import ArgumentParser, Namespace

from minitfm.errors import InputError
from minitfm.pipelines.translator import Translator
from minitfm.pretrained.export import export
from minitfm.runs.load import load
from minitfm.runs.own_code import CodeNeeded
from minitfm.terminal import show


def add_arguments(parser: ArgumentParser) -> None:
    about = 'the run folder of a translator, a T5 or a language model, or "bundled"'
    parser.add_argument("model", metavar="MODEL", help=about)
    parser.add_argument("--out", required=True, metavar="DIR", help="a new or empty folder")
    about = "write only the adapters of a run with lora_rank, as the folder that peft loads"
    parser.add_argument("--adapter", action="store_true", help=about)


def run(arguments: Namespace) -> int:
    try:
        loaded = load(arguments.model)
    except CodeNeeded as error:
        raise InputError(
            f"{arguments.model} runs code of your own, which cannot be exported."
        ) from error
    folder = export(loaded, arguments.out, arguments.adapter)
    kind = "AutoModelForSeq2SeqLM" if isinstance(loaded, Translator) else "AutoModelForCausalLM"
    if arguments.adapter:
        show(f"Wrote {folder}. In peft: PeftModel.from_pretrained(base_model, {str(folder)!r})")
    else:
        show(f"Wrote {folder}. In transformers: {kind}.from_pretrained({str(folder)!r})")
    return 0
