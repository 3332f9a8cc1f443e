"""A report's plots. Only `figures` can be imported without Matplotlib."""
