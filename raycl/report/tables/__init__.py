"""A report's tables, as cells that any format can show."""
