"""What a method is, how methods are found, and the built-in ones."""
