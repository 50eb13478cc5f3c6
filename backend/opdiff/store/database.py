"""Connect, migrate, and write in a way that suits both SQLite and PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from opdiff.errors import InputError

_BUSY_SECONDS = 120
_MIGRATION_LOCK = 0x6F7064696666


class Database:
    def __init__(self, url: str) -> None:
        try:
            address = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError) as error:
            raise InputError(
                "OPDIFF_DATABASE_URL is no database URL. Write "
                "postgresql://user:password@host/name."
            ) from error
        self.is_sqlite = address.get_backend_name() == "sqlite"
        if self.is_sqlite:
            self.engine = sa.create_engine(
                address, connect_args={"timeout": _BUSY_SECONDS}, max_overflow=-1
            )
            sa.event.listen(self.engine, "connect", _tune_sqlite)
        elif address.get_backend_name() in ("postgres", "postgresql"):
            self.engine = sa.create_engine(
                address.set(drivername="postgresql+psycopg"),
                pool_pre_ping=True,
                max_overflow=40,
                connect_args={"connect_timeout": 10},
            )
        else:
            raise InputError("OPDIFF_DATABASE_URL must name an SQLite or a PostgreSQL database.")

    def now(self) -> Any:
        """One clock for heartbeats: the database's, where several hosts write them."""
        return datetime.now(UTC) if self.is_sqlite else sa.func.now()

    def read(self) -> sa.Connection:
        return self.engine.connect()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self.engine.begin() as connection:
            if self.is_sqlite:
                # Lock first: a read that later turns into a write cannot wait for the lock.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def migrate(self, revision: str = "head") -> None:
        from alembic.command import upgrade
        from alembic.config import Config
        from alembic.util import CommandError

        config = Config()
        config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
        with self.write() as connection:
            if not self.is_sqlite:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            try:
                upgrade(config, revision)
            except CommandError as error:
                raise InputError(
                    f"The database was written by a newer opdiff ({error}). Upgrade opdiff, "
                    "or use another data directory."
                ) from error


def migrations_folder() -> Path:
    """Inside the package once installed; at the top of a checkout otherwise."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "migrations"
    return installed if installed.is_dir() else package.parents[1] / "alembic"


def storable(text: str) -> str:
    """PostgreSQL stores neither NUL nor half a surrogate pair."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    connection.isolation_level = None  # `write` begins its own transactions
    for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
