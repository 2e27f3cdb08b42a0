"""A translated expression with its type, and the templates that build one from others."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum

from cteflow_nb.errors import FlowError
from cteflow_nb.sql.columns import Kind


class Untranslatable(FlowError):
    """Its message is the construct alone. Whoever asked for the translation makes a sentence of it."""


def refuse(construct: str) -> FlowError:
    return Untranslatable(construct)


@contextlib.contextmanager
def refusing(engine: str, advice: str) -> Iterator[None]:
    try:
        yield
    except (Untranslatable, RecursionError) as error:
        construct = "SQL that is nested so deeply" if isinstance(error, RecursionError) else error
        raise FlowError(f"{construct} cannot be translated for {engine} with the same result. {advice}") from None


@dataclass(frozen=True)
class Type:
    """PostgreSQL's kind, and the type that carries it, as DuckDB names it.

    A numeric is `faithful` if it is a DECIMAL of the scale that PostgreSQL prints, or the DOUBLE nearest its value.
    On Spark, an interval is if its hours are fewer than 24, so that its days are PostgreSQL's.
    """

    kind: Kind | None
    carrier: str
    faithful: bool = field(default=True, compare=False)
    element: Kind | None = None

    def __str__(self) -> str:
        return self.kind.value if self.kind and self.kind != Kind.OTHER else self.carrier.lower()

    @property
    def digits(self) -> tuple[int, int] | None:
        """The most digits before and after the point, for a number that is carried exactly."""
        if match := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", self.carrier):
            return int(match[1]) - int(match[2]), int(match[2])
        return (INTEGERS[self.carrier], 0) if self.carrier in INTEGERS else None

    @property
    def item(self) -> "Type":
        carrier = self.carrier[: self.carrier.rindex("[")]
        return Type(self.element, carrier, faithful=False) if self.element else described(carrier)

    @property
    def array(self) -> "Type":
        if self.kind == Kind.ARRAY:
            raise refuse("an array of arrays")
        return Type(Kind.ARRAY, f"{self.carrier}[]", element=self.kind if self.kind == Kind.NUMERIC else None)


INTEGERS = {"SMALLINT": 5, "INTEGER": 10, "BIGINT": 19, "HUGEINT": 38}
UNKNOWN = Type(None, "UNKNOWN")
SMALLINT, INTEGER, BIGINT, HUGEINT = (Type(Kind.INTEGER, carrier) for carrier in INTEGERS)
REAL, DOUBLE = Type(Kind.FLOAT, "FLOAT"), Type(Kind.FLOAT, "DOUBLE")
NUMERIC, NEAREST = Type(Kind.NUMERIC, "DOUBLE", faithful=False), Type(Kind.NUMERIC, "DOUBLE")
BOOLEAN, TEXT, JSON = Type(Kind.BOOLEAN, "BOOLEAN"), Type(Kind.TEXT, "VARCHAR"), Type(Kind.JSON, "JSON")
DATE, TIME, INTERVAL = Type(Kind.DATE, "DATE"), Type(Kind.TIME, "TIME"), Type(Kind.INTERVAL, "INTERVAL")
TIMESTAMP, INSTANT = Type(Kind.TIMESTAMP, "TIMESTAMP"), Type(Kind.INSTANT, "TIMESTAMPTZ")
NAMED = {
    "int2": SMALLINT, "int4": INTEGER, "int8": BIGINT, "float4": REAL, "float8": DOUBLE, "numeric": NUMERIC,
    "bool": BOOLEAN, "text": TEXT, "varchar": TEXT, "json": JSON, "jsonb": JSON, "date": DATE, "time": TIME,
    "timestamp": TIMESTAMP, "timestamptz": INSTANT, "interval": INTERVAL, "uuid": Type(Kind.UUID, "UUID"),
}  # fmt: skip
_BY_CARRIER = {known.carrier: known for known in (*NAMED.values(), HUGEINT, DOUBLE, Type(Kind.BYTES, "BLOB"))}
_NATIVE = {"TINYINT": SMALLINT, "UTINYINT": SMALLINT, "USMALLINT": INTEGER, "UINTEGER": BIGINT, "UBIGINT": HUGEINT}
_NATIVE |= {"UHUGEINT": HUGEINT, "ENUM": TEXT, **{f"TIMESTAMP_{unit}": TIMESTAMP for unit in ("S", "MS", "NS")}}
_NATIVE |= {"TIMESTAMPTZ_NS": INSTANT}


def decimal(before: int, after: int, *, faithful: bool = True) -> Type:
    return Type(Kind.NUMERIC, f"DECIMAL({max(min(before + after, 38), 1)},{after})", faithful)


def described(carrier: str, kind: Kind | None = None) -> Type:
    """The type of a column that DuckDB describes."""
    carrier = re.sub(r"^TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ", carrier)
    if carrier.endswith("]") or carrier.startswith("DECIMAL"):
        return Type(Kind.ARRAY if carrier.endswith("]") else Kind.NUMERIC, carrier)
    known = _BY_CARRIER.get(carrier) or _NATIVE.get(carrier.partition("(")[0])
    if kind == Kind.NUMERIC and known:
        return Type(kind, carrier, faithful=carrier != "DOUBLE")
    return Type(known.kind, carrier) if known and kind != Kind.OTHER else Type(Kind.OTHER, carrier)


class Rank(IntEnum):
    """How tightly SQL holds together. Coarser than either grammar, so that the two cannot disagree on it."""

    OR = 1
    AND = 2
    NOT = 3
    TEST = 4
    OTHER = 5
    SUM = 6
    PRODUCT = 7
    SIGN = 8
    ATOM = 9


@dataclass(frozen=True)
class Term:
    """`value` is the text of a literal. A string or NULL has the type UNKNOWN until its context gives it one."""

    sql: str
    type: Type
    rank: Rank = Rank.ATOM
    value: str | None = None

    @property
    def kind(self) -> Kind | None:
        return self.type.kind

    @property
    def volatile(self) -> bool:
        return "random()" in self.sql or "gen_random_uuid()" in self.sql

    def at(self, rank: int) -> str:
        return self.sql if self.rank >= rank else f"({self.sql})"

    def to(self, target: Type) -> "Term":
        """DuckDB's own cast."""
        if self.type.carrier == target.carrier:
            return replace(self, type=target)
        return Term(f"{self.at(Rank.ATOM)}::{target.carrier}", target)

    def native(self) -> "Term":
        """A type that PostgreSQL lacks, as the nearest that it has."""
        known = _NATIVE.get(self.type.carrier.partition("(")[0])
        return self.to(replace(known, kind=self.kind)) if known and self.kind != Kind.OTHER else self

    def constant(self, role: str) -> str:
        if self.value is None:
            raise refuse(f"{role} that is not a constant")
        return self.value


NULL = Term("NULL", UNKNOWN)


def string(text: str, known: Type = UNKNOWN) -> Term:
    return Term("'" + text.replace("'", "''") + "'", known, value=text)


def infix(left: Term, operator: str, right: Term, result: Type, rank: Rank) -> Term:
    chains = rank >= Rank.SUM or (operator == "||" and " AT TIME ZONE " not in left.sql)
    first, second = (Rank.SIGN, Rank.SIGN) if rank == Rank.OTHER else (rank + 1, rank + 1)
    return Term(f"{left.at(rank if chains else first)} {operator} {right.at(second)}", result, rank)


def fail(message: str) -> str:
    """SQL that raises at run time, for a value on which the engines would differ."""
    return f"error({string(message).sql})"


_SLOT = re.compile(r"\{(\d)\}")
_OPENS = ("(", ", ", "[", "WHEN ", "THEN ", "ELSE ")
_CLOSES = (")", ",", "]", " WHEN", " THEN", " ELSE", " END")


def fill(template: str, result: Type, *args: Term) -> Term:
    """Put the arguments in the slots {0}, {1} and so on, in brackets where they need them."""
    repeated = [arg for index, arg in enumerate(args) if template.count(f"{{{index}}}") > 1]
    if any(arg.volatile or len(arg.sql) > 400 for arg in repeated) and not re.search(r"@|ANY|ALL", template):
        # A lambda evaluates each argument once: random() keeps its value, and nested guards do not multiply.
        fields = ", ".join(f"v{index} := {arg.sql}" for index, arg in enumerate(args) if arg.value is None)
        inner = (Term(f"_once.v{index}", arg.type) if arg.value is None else arg for index, arg in enumerate(args))
        return Term(f"list_transform([struct_pack({fields})], lambda _once: {_filled(template, *inner)})[1]", result)
    return plainly(template, result, *args)


def plainly(template: str, result: Type, *args: Term) -> Term:
    """As `fill`, though an argument may then be evaluated twice."""
    outline, count = template, 1
    while count:
        outline, count = re.subn(r"'[^']*'|\([^()']*\)|\[[^][']*\]|CASE (?:(?!CASE ).)*? END", "", outline)
    return Term(_filled(template, *args), result, Rank.TEST if " " in outline or "-" in outline else Rank.ATOM)


def _filled(template: str, *args: Term) -> str:
    def slot(match: re.Match[str]) -> str:
        free = template.endswith(_OPENS, 0, match.start()) and template.startswith(_CLOSES, match.end())
        return args[int(match[1])].at(0 if free else Rank.ATOM)

    return _SLOT.sub(slot, template)
