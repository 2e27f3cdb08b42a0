"""A document to its problems and its query, and the edits that rewrite users' SQL."""
