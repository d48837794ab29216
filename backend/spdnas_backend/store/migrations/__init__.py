"""Alembic's scripts, run by `database.migrate`."""
