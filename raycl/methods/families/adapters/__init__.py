"""Methods that train adapters or low-rank updates inside a frozen tower."""
