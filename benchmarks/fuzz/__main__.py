"""Fuzz the parsers, one at a time, and print a Markdown table. A finding makes the exit status 1.

A finding is any exception but InputError, a warning, a hang, or a gigabyte of memory.
"""

import argparse
import os
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help="by default all")
    parser.add_argument("--seconds", type=int, default=30, help="for each target")
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path(tempfile.gettempdir(), "opdiff-fuzz"),
        help="keeps each target's corpus between runs, and its findings",
    )
    arguments = parser.parse_args()
    if arguments.seconds < 1:
        parser.error("--seconds must be at least 1")
    if not find_spec("atheris"):
        parser.error("atheris is missing: pip install -r benchmarks/fuzz/requirements.txt")
    os.environ["OMP_NUM_THREADS"] = "1"  # before NumPy starts its threads
    from benchmarks.fuzz.campaign import TARGETS, fuzz

    if unknown := set(arguments.targets) - TARGETS.keys():
        parser.error(f"there is no target {unknown.pop()!r}: choose from {', '.join(TARGETS)}")
    print("| Target | Executions | Edges at start | Edges at end | Findings |")
    print("|---|---|---|---|---|", flush=True)
    findings: list[Path] = []
    for name in arguments.targets or TARGETS:
        outcome = fuzz(name, arguments.seconds, arguments.folder.resolve() / name)
        counts = (outcome.executions, outcome.edges_at_start, outcome.edges, len(outcome.findings))
        print(f"| {name} | {' | '.join(f'{count:,}' for count in counts)} |", flush=True)
        findings += outcome.findings
    for path in findings:
        print(f"Finding: {path}", file=sys.stderr)
    return int(bool(findings))


if __name__ == "__main__":
    sys.exit(main())
