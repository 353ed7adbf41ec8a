"""minitfm doctor: a line for each piece, and exit status 1 if one that is installed is broken."""

from argparse import ArgumentParser, Namespace

from minitfm.cli.diagnosis import examine
from minitfm.machine import gpu_problem


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(arguments: Namespace) -> int:
    failed = False
    for subject, status, detail, hint in examine():
        failed |= status == "FAILED"
        print(f"{subject:14}{status:8}{detail}", flush=True)
        for line in hint.splitlines():
            print(f"{'':22}→ {line}")
    print(f"\nminitfm will run on the {'CPU' if gpu_problem() else 'GPU'}.")
    return int(failed)
