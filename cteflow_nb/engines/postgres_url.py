"""A PostgreSQL URL as people paste it, and errors that do not repeat its password."""

import os
import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

import sqlalchemy

from cteflow_nb.errors import FlowError

_FORM = "Write it as postgresql://user:password@host:5432/database."
# The login ends at the last @ that a host follows, so a password may hold @, / and : as they are.
_LOGIN = re.compile(r"(?P<user>[^:/]*):(?P<password>.*)@(?P<rest>[^@/?=&]*(?:/[^@/?]*)?(?:\?.*)?)", re.DOTALL)


def engine(target: str | sqlalchemy.URL | sqlalchemy.Engine) -> sqlalchemy.Engine:
    if isinstance(target, sqlalchemy.Engine):
        if (target.dialect.name, target.dialect.driver) != ("postgresql", "psycopg"):
            raise FlowError(
                f"the Engine is for {target.dialect.name}+{target.dialect.driver}. Make it with postgresql+psycopg://."
            )
        return target
    url = _parsed(target) if isinstance(target, str) else target
    if url.get_backend_name().lower() not in ("postgresql", "postgres"):
        raise FlowError(f"a URL must be PostgreSQL's. {_FORM} For DuckDB, give the path of a .duckdb file.")
    defaults = {"connect_timeout": "10", "application_name": "cteflow-nb", "client_encoding": "UTF8"}
    url = url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})
    return sqlalchemy.create_engine(url, max_overflow=-1, use_native_hstore=False)


def _parsed(text: str) -> sqlalchemy.URL:
    scheme, _, address = text.removeprefix("jdbc:").partition("://")
    password = None
    has_no_login = re.fullmatch(r"[^@/?]*:\d+/[^@/?]*\?.*", address)
    if not has_no_login and (login := _LOGIN.fullmatch(address)):
        address, password = f"{quote(unquote(login['user']), safe='')}@{login['rest']}", login["password"]
        # A % that starts no escape shows that the password was not escaped at all.
        if not re.search(r"%(?![0-9A-Fa-f]{2})", password):
            password = unquote(password)
    try:
        return sqlalchemy.make_url(f"{scheme}://{address}").set(password=password)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        pass
    raise FlowError(f"the URL cannot be read. {_FORM}")


def environment(url: sqlalchemy.URL, reached: Mapping[str, str]) -> dict[str, str]:
    """libpq's variables for the same database and role, with no password.

    What the URL leaves to libpq's defaults, or to an Engine's own arguments, is as a connection has `reached` it.
    """
    given = {"host": url.host, "port": url.port, "user": url.username, "dbname": url.database, **url.query}
    names = {"host": "PGHOST", "port": "PGPORT", "user": "PGUSER", "dbname": "PGDATABASE"}
    names |= {key: f"PG{key.upper()}" for key in ("service", "options", "sslmode", "sslrootcert", "sslcert", "sslkey")}
    values = {name: given.get(key) or reached.get(key) or os.environ.get(name) for key, name in names.items()}
    return {
        name: ",".join(value) if isinstance(value, tuple) else str(value) for name, value in values.items() if value
    }


def without_secrets(message: str, url: sqlalchemy.URL) -> str:
    lines = [line.strip() for line in message.strip().splitlines()]
    words = re.sub(r"^connection (failed|is bad): ", "", " ".join(dict.fromkeys(lines[:2])))
    for secret in (url.password, *url.normalized_query.get("password", ())):
        words = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", words) if secret else words
    if "password authentication failed" in words and url.password:
        words += ". If the password holds a %, write it as %25"
    return words.rstrip(".?") + "."
