"""One folder a family, and in it one file or folder a method. The registry finds every module placed here."""
