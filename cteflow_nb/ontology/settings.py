"""What an ontology needs beside its nodes and edges. It comes from `x-cteflow` or from Python, and is saved with it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

from cteflow_nb.errors import FlowError, check_characters
from cteflow_nb.ontology import phones


class FlowSource(NamedTuple):
    yaml: str
    node: str


@dataclass(frozen=True)
class Settings:
    phone_region: str = "BR"
    shared_limit: int = 20
    exclude: Mapping[str, list[str]] = field(default_factory=dict)
    flows: Mapping[str, FlowSource] = field(default_factory=dict)

    def changed(self, key: str, value: Any) -> Self:
        """With one setting checked and set. Values to exclude are added to those that there are."""
        if key == "phone_region":
            return replace(self, phone_region=phones.region(value))
        if key == "shared_limit":
            if isinstance(value, bool) or not str(value).strip().isdecimal() or not 0 < int(value) < 2**31:
                raise FlowError(f"shared_limit must be a whole number of records, 1 or more, not {value!r}.")
            return replace(self, shared_limit=int(value))
        if not isinstance(value, Mapping):
            raise FlowError('exclude must map identifiers to values, such as {"email": ["none@example.com"]}.')
        excluded = dict(self.exclude)
        for name, values in value.items():
            name = str(name).strip().casefold()
            excluded[name] = sorted({*excluded.get(name, ()), *_texts(values)})
        return replace(self, exclude=excluded)

    def as_json(self) -> str:
        return json.dumps(asdict(self), sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        saved = json.loads(text)
        return cls(**{**saved, "flows": {name: FlowSource(*flow) for name, flow in saved["flows"].items()}})


def typed(value: object) -> str:
    """A value as it would stand in a column: a whole float has no `.0`."""
    if isinstance(value, datetime):
        wall = (
            (value.astimezone(UTC) if value.tzinfo else value).strftime("%Y-%m-%d %H:%M:%S.%f").rstrip("0").rstrip(".")
        )
        return f"{wall}+00" if value.tzinfo else wall.removesuffix(" 00:00:00")
    text = check_characters(str(int(value) if isinstance(value, float) and value.is_integer() else value))
    if "\0" in text:
        raise FlowError(f"{text!r} holds a NUL, which no value can. Remove it.")
    return text


def _texts(values: Any) -> list[str]:
    many = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    items = list(values) if many else [values]
    if any(item is None or isinstance(item, list | dict) for item in items):
        raise FlowError("each value to exclude must be text or a number. In YAML, put quotes around 'null'.")
    return [str(item).lower() if isinstance(item, bool) else typed(item) for item in items]
