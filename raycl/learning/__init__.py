"""How a method meets its data: examples, batches, and the optimisation loop."""
