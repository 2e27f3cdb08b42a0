"""Identifiers, literals, reading and splicing users' SQL, and dialects."""
