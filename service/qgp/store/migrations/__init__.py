"""From each earlier form of the database to the next. Alembic runs those in `versions`."""
