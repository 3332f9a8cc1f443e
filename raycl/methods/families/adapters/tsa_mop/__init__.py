"""Task-specific adapters and a mixture of projectors. B: batch, C: classes, D: joint width, T: tasks."""
