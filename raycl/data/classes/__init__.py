"""Classes' names, and the prompts that stand for them."""
