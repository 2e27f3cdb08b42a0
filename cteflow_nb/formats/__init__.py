"""A document to and from YAML, and the files that hold it."""
