"""Methods that train every weight of a tower."""
