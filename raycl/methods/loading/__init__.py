"""Finding methods by name, and running and keying users' own."""
