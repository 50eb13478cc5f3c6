"""Suites of operator tests, and their results."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "suites",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("run_id", sa.Integer()),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("file_hash", sa.Text(), nullable=False),
        sa.Column("job_id", sa.Integer()),
        sa.Column("outcome", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_suites")),
        sa.ForeignKeyConstraint(
            ["run_id"], ["runs.id"], name=op.f("fk_suites_run_id"), ondelete="SET NULL"
        ),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "case_results",
        sa.Column("suite_id", sa.Integer(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("op", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("search_text", sa.Text(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("suite_id", "position", name=op.f("pk_case_results")),
        sa.ForeignKeyConstraint(
            ["suite_id"], ["suites.id"], name=op.f("fk_case_results_suite_id"), ondelete="CASCADE"
        ),
    )
    op.add_column("jobs", sa.Column("suite_id", sa.Integer()))
    for table, column in (("suites", "run_id"), ("suites", "file_hash"), ("jobs", "suite_id")):
        op.create_index(op.f(f"ix_{table}_{column}"), table, [column])
