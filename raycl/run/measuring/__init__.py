"""What a run measures of its method: predictions, probes, cost and memory."""
