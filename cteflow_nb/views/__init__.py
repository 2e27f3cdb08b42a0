"""Read-only pictures of documents and results."""
