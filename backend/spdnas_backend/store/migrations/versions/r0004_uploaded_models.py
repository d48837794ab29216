"""Uploaded models, tasks that explain or export one, logins, and more columns of data sets."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("task", sa.Text, nullable=False, server_default="auto"))
    op.add_column("datasets", sa.Column("idempotency_key", sa.Text))
    op.add_column("datasets", sa.Column("request_digest", sa.Text))
    op.create_index("ix_datasets_idempotency_key", "datasets", ["idempotency_key"], unique=True)
    with op.batch_alter_table("models") as models:
        models.alter_column("job_id", nullable=True)
        models.alter_column("adaptation", nullable=True)
        models.add_column(sa.Column("adapted_from", sa.String(16)))
        models.add_column(sa.Column("summary", sa.JSON))
    op.create_table(
        "tasks",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("id", sa.String(16), nullable=False),
        sa.Column("job_id", sa.String(16)),
        sa.Column("model_id", sa.String(16)),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("state", sa.String(16), nullable=False),
        sa.Column("lease_until", sa.Double, nullable=False),
        sa.Column("result", sa.JSON),
        sa.Column("problem", sa.JSON),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
        sa.PrimaryKeyConstraint("number", name="pk_tasks"),
        sa.UniqueConstraint("id", name="uq_tasks_id"),
        sa.ForeignKeyConstraint(
            ["job_id"], ["jobs.id"], name="fk_tasks_job_id", ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["model_id"], ["models.id"], name="fk_tasks_model_id", ondelete="CASCADE"
        ),
    )
    op.create_index("ix_tasks_job_id", "tasks", ["job_id"])
    op.create_index("ix_tasks_model_id", "tasks", ["model_id"])
    op.create_table(
        "logins",
        sa.Column("id", sa.String(64), nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_logins"),
    )
