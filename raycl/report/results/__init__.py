"""A sweep's stored results, read once for all tables and plots."""
