"""Memory snapshots, and the file that a job leaves."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "snapshots",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("notes", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer()),
        sa.Column("rank", sa.Integer()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("file_hash", sa.Text(), nullable=False),
        sa.Column("file_bytes", sa.BigInteger(), nullable=False),
        sa.Column("job_id", sa.Integer()),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_snapshots")),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_snapshots_run_id"), ondelete="SET NULL"
        ),
        sqlite_autoincrement=True,
    )
    op.add_column("jobs", sa.Column("snapshot_id", sa.Integer()))
    op.add_column("jobs", sa.Column("output_hash", sa.Text()))
    for table, column in (
        ("snapshots", "run_id"),
        ("snapshots", "file_hash"),
        ("jobs", "snapshot_id"),
        ("jobs", "output_hash"),
    ):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
