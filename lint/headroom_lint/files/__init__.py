"""Finding and reading files, and turning their documents into objects."""
