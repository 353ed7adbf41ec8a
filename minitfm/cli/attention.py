"""minitfm attention: what every head looks at, as a web page or a picture."""

import sys
from argparse import ArgumentParser, Namespace

from minitfm.cli.options import add_architecture, output_file
from minitfm.errors import InputError
from minitfm.files import write_file
from minitfm.runs.load import load
from minitfm.terminal import show
from minitfm.viz.attention_maps import attention_maps
from minitfm.viz.attention_page import attention_page


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        nargs="?",
        metavar="MODEL",
        help="a run folder, a Hugging Face folder or a hub name (default: the bundled translator)",
    )
    add("--text", required=True, metavar="SENTENCE", help="what the model is to read")
    add(
        "--out",
        default="attention.html",
        metavar="FILE",
        help="an .html page to explore, or a .png picture (default: attention.html)",
    )
    for name in ("layer", "head"):
        about = f"draw only this {name}, counted from 1; may be repeated (default: all)"
        add(f"--{name}", type=int, action="append", default=[], metavar="N", help=about)
    add_architecture(parser)


def run(arguments: Namespace) -> int:
    out = output_file(arguments.out, arguments, [arguments.model])
    if out.suffix.lower() not in (".html", ".htm", ".png"):
        raise InputError(f"cannot tell what to make of {out}. Give --out an .html or a .png file.")

    loaded = load(arguments.model, architecture=arguments.architecture)
    chosen = sorted(set(arguments.layer)), sorted(set(arguments.head))
    maps = [each.only(*chosen) for each in attention_maps(loaded, arguments.text)]
    if out.suffix.lower() == ".png":
        from minitfm.viz.attention_picture import attention_picture  # Matplotlib is slow to load
        from minitfm.viz.plots import png_bytes

        write_file(out, png_bytes(attention_picture(maps)))
    else:
        write_file(out, attention_page(maps, arguments.text).encode(errors="replace"))
    layers, heads = maps[0].weights.shape[:2]
    kinds = ", ".join(each.kind for each in maps)
    print(f"Drew {kinds}: {layers} × {heads} maps (layers × heads).", file=sys.stderr)
    show(out)
    return 0
