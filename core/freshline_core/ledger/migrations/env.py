"""Alembic's entry point. `upgrade` supplies the connection, inside its own transaction."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
