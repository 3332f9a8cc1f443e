"""A dataset as a sequence of tasks."""
