"""The parts that methods are built from."""
