"""A job's name and note, the id of its data for good, and the wish that it finish early."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("data_id", sa.String(16)))
    op.add_column("jobs", sa.Column("name", sa.Text, nullable=False, server_default=""))
    op.add_column("jobs", sa.Column("note", sa.Text, nullable=False, server_default=""))
    op.add_column(
        "jobs", sa.Column("is_finishing", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.execute("UPDATE jobs SET data_id = dataset_id")
