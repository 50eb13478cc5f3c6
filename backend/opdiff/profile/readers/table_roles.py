"""Which of a profiler's tables or databases a file is."""

from contextlib import suppress

from opdiff.core.errors import InputError
from opdiff.io.archives import SQLITE_MAGIC, Member
from opdiff.io.csv_tables import rows_under
from opdiff.io.text import decode
from opdiff.io.untrusted_db import open_untrusted
from opdiff.profile.readers.ascend import database as ascend_database
from opdiff.profile.readers.ascend.sidecars import CSV_COLUMNS
from opdiff.profile.readers.nsight.tables import is_export
from opdiff.profile.readers.source import DATABASE, NSIGHT


def table_role(member: Member, start: bytes, alone: bool) -> str | None:
    """`None` for a file that is neither, and empty for a database that is of no use."""
    if start.startswith(SQLITE_MAGIC):
        return _database_role(member, alone)
    with suppress(InputError):
        text = decode(start[: 1 << 14])
        for role, columns in CSV_COLUMNS.items():
            if rows_under(text, columns):
                return role
    # A file too damaged to recognise is still passed on, so that a message can name it.
    name = member.name.name.lower()
    return name if name in CSV_COLUMNS or name == "communication.json" else None


def _database_role(member: Member, alone: bool) -> str:
    try:
        with open_untrusted(member.path) as database:
            if ascend_database.is_profile(database):
                return DATABASE
            if is_export(database):
                return NSIGHT
            return "analysis.db" if {"STEPTRACETIME", "COMMANALYZERTIME"} & database.tables else ""
    except InputError:
        # Too damaged to tell by content. Passing it on lets the reader name the fault.
        name = member.name.name.lower()
        return DATABASE if alone or "profiler" in name else name if name == "analysis.db" else ""
