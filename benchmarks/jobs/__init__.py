"""One module for each family of jobs. Every module here is found without being listed."""
