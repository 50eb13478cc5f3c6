"""`summary` and `diff`, which need no server."""

from pathlib import Path
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]
Brief = Annotated[bool, typer.Option("--brief", help="Print JSON of a few kilobytes.")]
Rank = Annotated[
    int | None, typer.Option(min=0, help="Which rank to read.", show_default="the lowest")
]
Device = Annotated[
    int | None,
    typer.Option(min=0, help="The device that steps follow.", show_default="the busiest"),
]
Steps = Annotated[
    str | None,
    typer.Option(
        help="auto, all, a list such as 3,5-7, kind:ID for one kind of step, or whole to take the "
        "recording as one step.",
        show_default="auto",
    ),
]
StepMarker = Annotated[
    str | None,
    typer.Option(
        metavar="PATTERN",
        help="The annotation that is the step: a name, a glob such as 'iteration *', or a regular "
        "expression.",
    ),
]
OpsFrom = Annotated[
    Path | None,
    typer.Option(help="An eager run of the same model, to take the ops inside graphs from."),
]
Units = Annotated[
    float | None, typer.Option(help="Samples or tokens per step, to compare per unit.")
]
More = Annotated[
    list[Path] | None, typer.Option(help="Another recording of that side; may be repeated.")
]


def print_json(value: Any) -> None:
    from opdiff.core.messages.as_json import to_json

    _print_plain(to_json(value))


def _print_plain(value: Any) -> None:
    import msgspec

    print_whole(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


def print_whole(content: bytes) -> None:
    try:
        typer.echo(content, nl=False)
    except BrokenPipeError:
        from opdiff.cli.terminal import discard_output

        discard_output()


def summary(
    path: Annotated[
        Path, typer.Argument(help="A trace, an Ascend folder, or a folder or archive of ranks.")
    ],
    rank: Rank = None,
    device: Device = None,
    step_marker: StepMarker = None,
    ops_from: OpsFrom = None,
    all_ranks: Annotated[
        bool, typer.Option("--ranks", help="Show every rank and the straggler instead.")
    ] = False,
    server: Annotated[
        str | None, typer.Option(help="A server on which PATH is a run's id or baseline:PROJECT.")
    ] = None,
    as_json: AsJson = False,
    brief: Brief = False,
) -> None:
    """Summarise one profile."""
    from opdiff.cli import display
    from opdiff.service.local import read_ranks
    from opdiff.service.named import Opener
    from opdiff.service.paths import ReadOptions
    from opdiff.service.results import ranks_of

    opener, name = Opener(server, fork=True), str(path)
    if all_ranks and not opener.is_stored(name):
        found = read_ranks(path, fork=True, options=ReadOptions(step_marker, ops_from))
    else:
        run = opener.run(name, rank=rank, device=device, step_marker=step_marker, ops_from=ops_from)
        found = ranks_of(run) if all_ranks else dict(run.summary())
    if brief:
        print_json(display.BRIEF["ranks" if all_ranks else "summary"](found))
    elif as_json:
        print_json(found)
    else:
        (display.show_ranks if all_ranks else display.show_summary)(found)


def diff(
    base: Annotated[
        str,
        typer.Argument(
            help="The profile from before. With merge-base:PROJECT or baseline:PROJECT it is on "
            "the server, and a local CANDIDATE is uploaded."
        ),
    ],
    candidate: Annotated[str, typer.Argument(help="The profile from after.")],
    fail_above: Annotated[
        str | None, typer.Option(help="Exit 1 when steps got slower by more than this, such as 5%.")
    ] = None,
    fail_memory_above: Annotated[str | None, typer.Option(help="The same for peak memory.")] = None,
    output: Annotated[
        list[Path] | None,
        typer.Option("--output", "-o", help="Write a report: .html, .md, .csv, .xlsx or .json."),
    ] = None,
    steps: Steps = None,
    base_steps: Steps = None,
    candidate_steps: Steps = None,
    step_marker: StepMarker = None,
    ops_from: OpsFrom = None,
    all_ranks: Annotated[
        bool, typer.Option("--all-ranks", help="Compare whole jobs, not one rank of each.")
    ] = False,
    base_rank: Rank = None,
    candidate_rank: Rank = None,
    base_device: Device = None,
    candidate_device: Device = None,
    base_units: Units = None,
    candidate_units: Units = None,
    unit: Annotated[
        str | None, typer.Option(help="What the units are.", show_default="sample")
    ] = None,
    also_base: More = None,
    also_candidate: More = None,
    name_map: Annotated[
        Path | None, typer.Option(help='A JSON file such as {"my::fused": "aten::add"}.')
    ] = None,
    server: Annotated[
        str | None,
        typer.Option(
            help="Compare runs on this server: BASE and CANDIDATE are run ids, or baseline."
        ),
    ] = None,
    target_branch: Annotated[
        str | None,
        typer.Option(
            help="For merge-base: the branch to be merged into.",
            show_default="the pull request's, or the main branch",
        ),
    ] = None,
    as_json: AsJson = False,
    brief: Brief = False,
) -> None:
    """Say what changed between two profiles, and why.

    With a threshold the exit status is 1 for a regression, and 3 when the data cannot tell.
    """
    from opdiff.cli.diffing import run_diff

    options = {
        "steps": steps,
        "base_steps": base_steps,
        "candidate_steps": candidate_steps,
        "step_marker": step_marker,
        "ops_from": ops_from,
        "all_ranks": all_ranks or None,
        "base_rank": base_rank,
        "candidate_rank": candidate_rank,
        "base_device": base_device,
        "candidate_device": candidate_device,
        "base_units": base_units,
        "candidate_units": candidate_units,
        "unit": unit,
        "name_map": name_map,
        "fail_above": fail_above,
        "fail_memory_above": fail_memory_above,
    }
    more = (also_base or [], also_candidate or [])
    found = run_diff((base, candidate), more, options, output or [], server, target_branch)
    if as_json and not brief:
        _print_plain(dict(found))
    else:
        from opdiff.cli import display

        if brief:
            print_json(display.BRIEF["diff"](found))
        else:
            display.show_diff(found)
    if gate := found["gate"]:
        if as_json or brief:
            for check in gate["checks"]:
                typer.echo(check["reason"], err=True)
        raise typer.Exit(gate["exit_status"])
