"""An index that counts a project's ready runs without reading them."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_index(op.f("ix_runs_project_status"), "runs", ["project", "status"])
