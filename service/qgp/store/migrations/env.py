"""Alembic's entry point. `Database.migrate` lends it a connection that holds the write lock."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
