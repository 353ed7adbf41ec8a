"""minitfm gradcheck: a table of every op, layer and model, and exit status 1 if one is wrong."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from minitfm.cli.options import add_architecture, add_device, announced_device
from minitfm.debug.cases import all_cases, architecture_case
from minitfm.debug.gradcheck import TOLERANCE, GradientError
from minitfm.debug.guessed_inputs import cases_in
from minitfm.runs.own_code import build, code_of, run_file


def add_arguments(parser: ArgumentParser) -> None:
    about = "a file of your own ops to check (default: minitfm's ops and layers)"
    parser.add_argument("file", nargs="?", metavar="FILE.py", help=about)
    add_device(parser)
    add_architecture(parser)


def run(arguments: Namespace) -> int:
    device = announced_device(arguments.device, operations=0)  # its arrays are tiny
    cases, failures = [], 0
    if file := arguments.file:
        cases = cases_in(run_file(Path(file).expanduser(), "minitfm gradcheck FILE.py"), file)
    if own := code_of("architecture", arguments.architecture):
        cases.append(architecture_case(own.value, build))
    cases = cases or all_cases()
    width = max(len(case.name) for case in cases)
    print(f"{'':7}{'':{width}}  slopes  worst error")
    for case in cases:
        try:
            report = case.check(device)
            is_proven = report.slopes > 0 and not report.unsure
            result = f"{report.slopes:6}  {report.worst_error:11.1e}  "
            result += "ok" if is_proven else "CANNOT TELL"
        except (GradientError, TypeError) as error:  # the engine refuses an op with TypeError
            result, is_proven = f"FAILED: {error}", False
        failures += not is_proven
        print(f"{case.kind:7}{case.name:{width}}  {result}", flush=True)
    print(
        f"{len(cases) - failures} of {len(cases)} agree with float64 central differences "
        f"to {TOLERANCE:g} on {device}."
    )
    return 1 if failures else 0
