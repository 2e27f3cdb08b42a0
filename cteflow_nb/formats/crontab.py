"""The lines with which the system's cron runs a flow's file."""

import shlex
from collections.abc import Mapping, Sequence

from cteflow_nb.sql.cron import Cron


def lines(cron: Cron, command: Sequence[str], environment: Mapping[str, str]) -> str:
    words = [*(f"{name}={_word(value)}" for name, value in environment.items()), *map(_word, command)]
    return f"CRON_TZ={cron.zone.key}\n{cron.line} {' '.join(words)}"


def _word(text: str) -> str:
    """cron ends a command at a % or a line break, and crons differ on backslashes, whatever the shell's quotes."""
    if "\n" in text or "\\" in text:
        octal = "".join(chr(byte) if bytes([byte]).isalnum() else f"\\{byte:03o}" for byte in text.encode())
        return f"\"$(printf '{octal}')\""
    return shlex.quote(text).replace("%", "\\%")
