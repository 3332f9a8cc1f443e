"""Reading, downloading and verifying the files that a dataset consists of."""
