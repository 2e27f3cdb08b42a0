"""YAML text to plain data and back, keeping each value as it was typed, and refusing what is too large."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import yaml

from cteflow_nb.errors import FlowError

MAX_BYTES = 10_000_000
MAX_DEPTH = 100
MAX_VALUES = 1_000_000
_TOO_DEEP = f"a file can nest {MAX_DEPTH} levels deep at most."
_TAG = "tag:yaml.org,2002:"
_RESOLVER = yaml.resolver.Resolver()
# Words and numbers that are strings to PyYAML, and not to a reader of YAML 1.2.
_OTHERS_MISREAD = re.compile(r"[yYnN]|[-+]?(0o[0-7]+|[0-9_]+\.?[0-9_]*([eE][-+]?[0-9]+)?|\.[0-9]+([eE][-+]?[0-9]+)?)")


class Bare(str):
    """Unquoted text that YAML would turn into something else, such as `NO` or `007`. It is written back unquoted."""


class Record(dict[str, Any]):
    """A mapping that knows its line, and that of each key."""

    line = 0
    lines: Mapping[str, int] = MappingProxyType({})


class Flat(dict[str, Any]):
    """A mapping that is written on one line."""


@dataclass
class _Open:
    value: Any
    anchor: str | None
    counted: int
    key: str | None = None
    lines: dict[str, int] = field(default_factory=dict)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise FlowError(f"a file can be {MAX_BYTES // 1_000_000} MB at most, and this is {size / 1e6:.1f} MB.")


def load(text: str) -> Any:
    check_size(len(text.encode(errors="replace")))
    try:
        return _Builder().build(yaml.parse(text, Loader=yaml.CSafeLoader))
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # the parser reads ahead, and can meet its own limit first
            raise FlowError(_TOO_DEEP) from None
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        tab = mark is not None and "\t" in "".join(text.split("\n")[mark.line : mark.line + 1])
        advice = "Indent with spaces, not tabs." if tab else "Check the indentation, and quote text that holds : or #."
        raise FlowError(f"{place}this is not YAML: {error.problem}. {advice}") from None
    except (yaml.YAMLError, UnicodeError) as error:
        raise FlowError(f"this is not YAML: {str(error).splitlines()[0]}.") from None


def has_comments(text: str) -> bool:
    """Whether a `#` stands outside every scalar. The text is known to be YAML."""
    text = text.removeprefix("\ufeff")
    end = 0
    for token in yaml.scan(text, Loader=yaml.CSafeLoader) if "#" in text else ():
        header = text[token.start_mark.index :].partition("\n")[0] if getattr(token, "style", "") in ("|", ">") else ""
        if "#" in text[end : token.start_mark.index] + header:
            return True
        end = max(end, token.end_mark.index)
    return False


class _Builder:
    """Builds from the parser's events, so that each limit stops the reading where it is passed."""

    def __init__(self) -> None:
        self.stack = [_Open([], None, 0)]
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.count = 0

    def build(self, events: Iterator[Any]) -> Any:
        for event in events:
            try:
                self._take(event)
            except FlowError as error:
                raise FlowError(f"line {event.start_mark.line + 1}: {error}") from None
        documents = [document for document in self.stack[0].value if document is not None]
        if len(documents) > 1:
            raise FlowError("the file holds several YAML documents, with --- between them. Keep one.")
        return documents[0] if documents else None

    def _take(self, event: Any) -> None:
        tag = getattr(event, "tag", None)
        if tag and tag.removeprefix(_TAG) not in ("!", "str", "int", "float", "bool", "null", "map", "seq"):
            raise FlowError(
                f"the tag {tag.replace(_TAG, '!!')} is refused: the file may hold only text, numbers and lists."
            )
        line = event.start_mark.line + 1
        if isinstance(event, yaml.CollectionStartEvent):
            if len(self.stack) > MAX_DEPTH:
                raise FlowError(_TOO_DEEP)
            value: Any = []
            if isinstance(event, yaml.MappingStartEvent):
                value = Record()
                value.line = line
            self.stack.append(_Open(value, event.anchor, self.count))
        elif isinstance(event, yaml.CollectionEndEvent):
            done = self.stack.pop()
            if isinstance(done.value, Record):
                done.value.lines = done.lines
            self._add(done.value, done.anchor, self.count - done.counted + 1, 1, line)
        elif isinstance(event, yaml.ScalarEvent):
            is_key = isinstance(self.stack[-1].value, Record) and self.stack[-1].key is None
            typed = not event.style and tag not in ("!", _TAG + "str") and not is_key
            size = 1 + len(event.value) // 100
            self._add(_scalar(event.value) if typed else event.value, event.anchor, size, size, line)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise FlowError(f"*{event.anchor} names no anchor before it. If it is text, put quotes around it.")
            value, size = self.anchors[event.anchor]
            if len(self.stack) + _depth(value) > MAX_DEPTH + 1:
                raise FlowError(_TOO_DEEP)
            self._add(value, None, size, size, line)

    def _add(self, value: Any, anchor: str | None, size: int, new: int, line: int) -> None:
        self.count += new
        if self.count > MAX_VALUES:
            raise FlowError(f"a file can hold {MAX_VALUES:,} values at most, with its aliases spelled out.")
        if anchor:
            self.anchors[anchor] = value, size
        parent = self.stack[-1]
        if isinstance(parent.value, list):
            parent.value.append(value)
        elif parent.key is None:
            if not isinstance(value, str):
                raise FlowError("a key must be text. If this is a value that starts with [ or {, put quotes around it.")
            if value in parent.lines:
                raise FlowError(f'the key "{value}" is repeated: it is also on line {parent.lines[value]}.')
            parent.key, parent.lines[value] = value, line
        else:
            merged = value if isinstance(value, list) else [value]
            if parent.key == "<<" and all(isinstance(other, Record) for other in merged):
                for other in merged:
                    parent.value.update({key: item for key, item in other.items() if key not in parent.value})
            else:
                parent.value[parent.key] = value
            parent.key = None


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def _plain_tag(text: str) -> str:
    return str(_RESOLVER.resolve(yaml.ScalarNode, text, (True, False)))  # type: ignore[no-untyped-call]


def _scalar(text: str) -> Any:
    """A number or truth value only where writing it again gives the same text."""
    kind = _plain_tag(text).removeprefix(_TAG)
    if kind == "null":
        return None
    if text in ("true", "false"):
        return text == "true"
    if re.fullmatch(r"0|-?[1-9][0-9]{0,18}", text):
        return int(text)
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", text) and repr(float(text)) == text:
        return float(text)
    return text if kind == "str" and not _OTHERS_MISREAD.fullmatch(text) else Bare(text)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def analyze_scalar(self, scalar: str) -> Any:
        # PyYAML will not write a block with a tab, or a space at a line's end, though YAML allows both.
        analysis = super().analyze_scalar(scalar)
        analysis.allow_block = "\n" in scalar and scalar.replace("\n", "").replace("\t", "").isprintable()
        analysis.allow_block &= not scalar.lstrip("\n").startswith("\t")
        return analysis


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else "'" if _OTHERS_MISREAD.fullmatch(text) and text not in "yYnN" else None
    if re.search("[\x85\u2028\u2029]", text):  # line breaks to YAML 1.1, which only an escape keeps as they are
        style = '"'
    return dumper.represent_scalar(_TAG + "str", str(text), style)


def _list(dumper: _Dumper, items: Any) -> yaml.SequenceNode:
    short = all(isinstance(item, str) and re.fullmatch(r"[\w.*-]+", item) for item in items)
    return dumper.represent_sequence(_TAG + "seq", items, flow_style=short and sum(map(len, items)) < 70)


_Dumper.add_multi_representer(str, _text)
_Dumper.add_representer(str, _text)
_Dumper.add_representer(Bare, lambda dumper, text: dumper.represent_scalar(_plain_tag(text), str(text)))
_Dumper.add_representer(list, _list)
_Dumper.add_representer(tuple, _list)
_Dumper.add_representer(Record, _Dumper.represent_dict)
_Dumper.add_representer(Flat, lambda dumper, flat: dumper.represent_mapping(_TAG + "map", flat, flow_style=True))


def dump(data: Mapping[str, Any]) -> str:
    """Keys of the top level, which more may follow. So a last block of text gets no `...` to end the document."""
    text = yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**30)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text
