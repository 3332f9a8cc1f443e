"""Methods that are solved on frozen features, without a gradient step."""
