"""Everything that a server keeps, behind one object."""

from pathlib import Path

import sqlalchemy as sa

from opdiff.errors import InputError
from opdiff.settings import Settings
from opdiff.store.database import Database
from opdiff.store.events import Events
from opdiff.store.files import Files
from opdiff.store.jobs import Jobs
from opdiff.store.projects import Projects
from opdiff.store.records import Job
from opdiff.store.runs import Runs
from opdiff.store.tokens import Tokens
from opdiff.store.workers import Workers


class Store:
    def __init__(self, settings: Settings) -> None:
        """Open the data directory and bring the database up to date."""
        self.settings = settings
        try:
            self.files = Files(settings.data_dir)
        except OSError as error:
            raise InputError(
                f"The data directory cannot be used ({error}). Choose another with --data-dir."
            ) from error
        self.database = Database(settings.database)
        try:
            self.database.migrate()
        except sa.exc.DBAPIError as error:
            raise InputError(
                f"The database cannot be opened: {error.orig}. Check OPDIFF_DATABASE_URL and "
                "the data directory."
            ) from error
        self.runs = Runs(self.database, self.files)
        self.jobs = Jobs(self.database)
        self.projects = Projects(self.database)
        self.tokens = Tokens(self.database)
        self.workers = Workers(self.database)
        self.events = Events(self.database)

    def job_file(self, job: Job) -> tuple[Path, str] | None:
        """The file that a job works on, and its name."""
        if job.run_id is None:
            return None
        run = self.runs.get(job.run_id)
        return self.files.path(run.file_hash), run.file_name

    def close(self) -> None:
        self.database.engine.dispose()
