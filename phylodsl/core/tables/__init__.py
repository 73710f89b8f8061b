"""The columns of a `core.table.Table`, and the work on its rows."""
