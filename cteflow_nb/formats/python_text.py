"""Values and calls as Python source, laid out as a formatter would. Text is only ever written as a string literal."""

import keyword
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

WIDTH = 100
INDENT = "    "


@dataclass(frozen=True)
class Code:
    """Source that the writer made, such as a variable's name."""

    text: str


@dataclass(frozen=True)
class Call:
    name: str
    args: Sequence[Any] = ()
    kwargs: Mapping[str, Any] = field(default_factory=dict)


def is_name(text: object) -> bool:
    """Whether Python reads this as the very same name. It normalises those outside ASCII."""
    if not isinstance(text, str):
        return False
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text) and not text.startswith("__")


def _escaped(text: str) -> str:
    return "".join(letter if letter.isprintable() and letter != "\\" else ascii(letter)[1:-1] for letter in text)


def _string(text: str) -> str:
    if '"' in text and "'" not in text:
        return f"'{_escaped(text)}'"
    return '"' + _escaped(text).replace('"', '\\"') + '"'


def _block(text: str) -> str:
    """Triple-quoted, from the margin, so that the text keeps its own indents and gains none."""
    lines = (re.sub(r" $", r"\\x20", _escaped(line)) for line in text.split("\n"))  # editors strip a space there
    return '"""\\\n' + re.sub(r'"(?=""|"?\Z)', r'\\"', "\n".join(lines)) + '"""'


def _parts(value: Any) -> tuple[str, list[tuple[str, Any]], str] | None:
    """The opening, the items with what precedes each, and the closing of something in brackets."""
    if isinstance(value, Call):
        named = [(f"{name}=", item) for name, item in value.kwargs.items()]
        return f"{value.name}(", [*(("", item) for item in value.args), *named], ")"
    if isinstance(value, Mapping):
        return "{", [(f"{_string(str(key))}: ", item) for key, item in value.items()], "}"
    if isinstance(value, list | tuple):
        opening, closing = "()" if isinstance(value, tuple) and len(value) > 1 else "[]"
        return opening, [("", item) for item in value], closing
    return None


def flat(value: Any) -> str:
    """On one line, unless it holds text of several."""
    if parts := _parts(value):
        return parts[0] + ", ".join(before + flat(item) for before, item in parts[1]) + parts[2]
    if isinstance(value, Code):
        return value.text
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f'float("{float(value)}")'
    if value is None or isinstance(value, int):
        return repr(value if value is None or isinstance(value, bool) else int(value))
    text = str(value)
    return _block(text) if "\n" in text.strip("\n") else _string(text)


def laid_out(value: Any, margin: str = "", used: int = 0) -> str:
    """The value, on a line that starts with `margin` and holds `used` other characters."""
    line, inner = flat(value), margin + INDENT
    if len(margin) + used + len(line) <= WIDTH and "\n" not in line:
        return line
    if (parts := _parts(value)) and parts[1]:
        opening, items, closing = parts
        together = line[len(opening) : -len(closing)]
        if isinstance(value, Call) and len(inner + together) <= WIDTH and "\n" not in together:
            return f"{opening}\n{inner}{together}\n{margin}{closing}"
        lines = "".join(f"{inner}{before}{laid_out(item, inner, len(before) + 1)},\n" for before, item in items)
        return f"{opening}\n{lines}{margin}{closing}"
    if isinstance(value, str) and "\n" not in line and " " in value.strip():
        return "(\n" + "".join(f"{inner}{piece}\n" for piece in _pieces(value, WIDTH - len(inner))) + f"{margin})"
    return line


def _pieces(text: str, width: int) -> list[str]:
    pieces = [""]
    for word in re.findall(r"[^ ]+ *| +", text):
        if pieces[-1] and len(_string(pieces[-1] + word)) > width:
            pieces.append("")
        pieces[-1] += word
    return list(map(_string, pieces))


def statement(target: str, start: str, chain: Sequence[Call]) -> str:
    """`target = start.one().other()`, with each call on its own line where they do not fit on one."""
    head = f"{target} = " if target else ""
    line = head + ".".join([start, *map(flat, chain)])
    if len(line) <= WIDTH and "\n" not in line:
        return line
    if len(chain) == 1 or "\n" in line:
        text = head + start
        for call in chain:
            text += "." + laid_out(call, used=len(text.rpartition("\n")[2]) + 1)
        return text
    first = f"{start}.{laid_out(chain[0], INDENT, len(start) + 1)}"
    lines = [first, *(f".{laid_out(call, INDENT, 1)}" for call in chain[1:])]
    return head + "(\n" + "".join(f"{INDENT}{line}\n" for line in lines) + ")"
