"""Find the ranks in a file, folder or archive. Files are recognised by content, not by name."""

import re
import shlex
from collections import defaultdict
from pathlib import Path, PurePosixPath

from opdiff.core.errors import InputError
from opdiff.core.limits import Limits
from opdiff.core.messages import Message
from opdiff.io.archives import Member, Unpacker
from opdiff.profile.model import Notice
from opdiff.profile.readers.captures import captures_for, is_listing, split_captures
from opdiff.profile.readers.chrome.json_events import EVENT_LIST
from opdiff.profile.readers.nsight.ranks import nsight_ranks
from opdiff.profile.readers.ranks.merged import natural_order
from opdiff.profile.readers.ranks.numbering import number_ranks
from opdiff.profile.readers.source import DATABASE, NSIGHT, TRACE, Source, first_chunk

_DAMAGED_NAMED = 8
_NSIGHT_REPORT = b"NVIDIA Tegra Profiler Report"
_TRACE_NAME = re.compile(r"(?i)(?:\.trace|^trace_view|rank[-_]?\d+)\.json(?:\.gz|\.zst)?$")


def discover(path: Path, scratch: Path, limits: Limits, name: str | None = None) -> list[Source]:
    """The sources under `path`, by rank. They may point into `scratch`."""
    if not path.exists():
        raise InputError(Message("files.absent", path=path))
    if not path.is_dir() and not path.is_file():
        raise InputError(Message("files.special", path=path))
    unpacker = Unpacker(
        scratch, limits, lambda one, alone: is_listing(one) or bool(_role(one, limits, alone))
    )
    try:
        members = unpacker.members(path, name or path.resolve().name)
    except PermissionError as error:
        raise InputError(Message("files.forbidden", path=error.filename)) from error
    folders: dict[PurePosixPath, dict[str, list[Member]]] = defaultdict(lambda: defaultdict(list))
    for member in members:
        folders[member.name.parent][_role(member, limits, alone=len(members) == 1)].append(member)
    sources = []
    for folder, roles in folders.items():
        above = folders.get(folder.parent, {})
        # Asked for both forms, the profiler writes one recording twice.
        both = len(roles[TRACE]) == len(roles[DATABASE]) == 1
        both = both and first_chunk(roles[TRACE][0].path, limits).lstrip().startswith(b"[")
        mains = [(TRACE, m) for m in roles[TRACE]] + [
            (DATABASE, m) for m in roles[DATABASE] if not both
        ]
        mains += [(NSIGHT, m) for m in roles[NSIGHT]]
        sidecars = {role: found[0].path for role, found in roles.items() if "." in role and found}
        for role in ("profiler_info.json", "profiler_metadata.json"):
            if len(above.get(role, [])) == 1:
                sidecars.setdefault(role, above[role][0].path)
        sources += [
            Source(m.name, kind, m.path, sidecars if len(mains) == 1 else {}) for kind, m in mains
        ]
    if not sources:
        raise next(iter(unpacker.damaged), InputError(_why_nothing(members, limits)))
    sources, captures = split_captures(sources, members, limits)
    limits.check("max_ranks", len(sources), Message("limits.ranks"))
    sources.sort(key=lambda source: natural_order(source.name))
    numbered = nsight_ranks if any(one.kind == NSIGHT for one in sources) else number_ranks
    ranks = numbered(sources, limits)
    for source in ranks:
        source.captures = captures_for(source, captures)
    ranks[0].warnings += [
        Notice("archive_left_out", Message("rank_files.archive_left_out", reason=error))
        for error in unpacker.damaged[:_DAMAGED_NAMED]
    ]
    return ranks


def _role(member: Member, limits: Limits, alone: bool) -> str:
    if member.is_skipped:
        return ""
    start = first_chunk(member.path, limits).lstrip()
    if start.startswith((b"{", b"[")):
        if EVENT_LIST.search(start) or re.match(rb'\[[\s,]*\{[^\0]*?"ph"\s*:', start):
            return TRACE
        if b'"experimental_config"' in start or b'"rank_id"' in start:
            return "profiler_info.json"
        if b'"ENV_VARIABLES"' in start or b'"parallel_group_info"' in start:
            return "profiler_metadata.json"
        if b'"Transport Type"' in start:
            return "communication_matrix.json"
        if b'"Communication Time Info"' in start:
            return "communication.json"
        if member.name.name.lower() == "profiler_metadata.json":
            return "profiler_metadata.json"
        if alone or (b'"schemaVersion"' in start and b'"deviceProperties"' in start):
            return TRACE  # its events may come after a long header; the reader will say if not
    from opdiff.profile.readers.table_roles import table_role

    if (role := table_role(member, start, alone)) is not None:
        return role
    name = member.name.name.lower()
    is_other_json = start.startswith((b"{", b"[")) and ".trace." not in name
    return TRACE if _TRACE_NAME.search(name) and not alone and not is_other_json else ""


def _why_nothing(members: list[Member], limits: Limits) -> Message:
    for member in members[:_DAMAGED_NAMED]:
        if member.name.suffix.lower() in (".nsys-rep", ".qdrep") or first_chunk(
            member.path, limits
        ).startswith(_NSIGHT_REPORT):
            return Message("nsight.report", name=shlex.quote(member.name.name))
    if len(members) != 1:
        return Message("rank_files.none_found", count=len(members))
    name, start = members[0].name.name, first_chunk(members[0].path, limits)
    if not start.strip():
        return Message("rank_files.empty", name=name)
    if start.startswith(b"\x80"):
        return Message("rank_files.pickle", name=name)
    return Message("rank_files.not_a_profile", name=name)
