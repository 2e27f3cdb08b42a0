"""The immutable document, and each structural edit as a pure function on it."""
