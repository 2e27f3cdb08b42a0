"""The fixed passages of the PL/pgSQL block that writes a table. `write_postgres` declares their constants."""
