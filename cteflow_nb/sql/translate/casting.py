"""The one type that several values take together, for whichever engine then casts them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from cteflow_nb.sql.columns import MOMENTS, NUMBERS, Kind
from cteflow_nb.sql.translate import literals
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.terms import Term, Type, refuse

_LADDER = (t.SMALLINT, t.INTEGER, t.BIGINT, t.HUGEINT, t.REAL, t.DOUBLE, t.DATE, t.TIMESTAMP, t.INSTANT)


def common(terms: Sequence[Term], construct: str) -> Type:
    known = [term for term in terms if term.type != t.UNKNOWN]
    kinds = {term.kind for term in known}
    if Kind.NUMERIC in kinds:
        known += [literals.read(term.value, t.NUMERIC) for term in terms if term.type == t.UNKNOWN and term.value]
    if len({term.type for term in known}) < 2:
        faithful = all(term.type.faithful for term in known)
        return replace(known[0].type, faithful=faithful) if known else t.TEXT
    known = [term.native() for term in known]
    if kinds == {Kind.ARRAY}:
        return common([Term("", term.type.item) for term in known], construct).array
    if Kind.NUMERIC in kinds and kinds <= {Kind.INTEGER, Kind.NUMERIC}:
        sizes = [size for term in known if (size := term.type.digits)]
        if len(sizes) < len(known):
            return t.NEAREST if all(term.type.faithful or term.type.digits for term in known) else t.NUMERIC
        faithful = len({after for _, after in sizes}) == 1 and all(term.type.faithful for term in known)
        return t.decimal(max(size[0] for size in sizes), max(size[1] for size in sizes), faithful=faithful)
    if kinds <= NUMBERS or kinds <= MOMENTS:
        return max((term.type for term in known if term.type in _LADDER), key=_LADDER.index)
    if kinds == {Kind.TEXT}:
        return t.TEXT
    raise refuse(f"{construct} of {' and '.join(dict.fromkeys(str(term.type) for term in known))}")


def ordered(term: Term, construct: str) -> Term:
    """DuckDB compares JSON as text, and jsonb compares by value."""
    if term.type.carrier.startswith("JSON"):
        raise refuse(f"{construct} of json")
    return term


class Casting(ABC):
    @abstractmethod
    def cast(self, term: Term, target: Type) -> Term:
        """PostgreSQL's cast. The target NUMERIC stands for `numeric` with no precision."""

    @abstractmethod
    def snapped(self, term: Term) -> Term:
        """A numeric that is carried as a double, less the noise that would tip 0.3 / 0.1 below 3."""

    @abstractmethod
    def array(self, items: Sequence[Term], item: Type) -> Term:
        """`item` is for an empty one."""

    @abstractmethod
    def fill(self, template: str, result: Type, *args: Term) -> Term:
        """Put the arguments in the slots {0}, {1} and so on. Each is evaluated once where that matters."""

    def widen(self, term: Term, target: Type) -> Term:
        """A value as the type that it shares with others. There is no cast where the engine makes the same."""
        if term.type == t.UNKNOWN and term.value is not None and target.kind == Kind.NUMERIC:
            term = literals.read(term.value, target)
        if term.type == t.UNKNOWN:
            return self.cast(term, target)
        if term.type == target:
            return term
        term, size = term.native(), term.type.digits
        full = target.digits and sum(target.digits) == 38  # where digits run out, an engine drops decimal places
        if size and target != t.REAL and term.type != t.SMALLINT and not full and len(term.value or "") <= 16:
            return term
        return term.to(target) if target.kind == Kind.NUMERIC else self.cast(term, target)

    def blend(self, terms: Sequence[Term], construct: str) -> tuple[list[Term], Type]:
        target = common(terms, construct)
        typed = any(term.sql != "NULL" for term in terms)
        return [term if typed and term.sql == "NULL" else self.widen(term, target) for term in terms], target

    def comparable(self, terms: Sequence[Term], construct: str) -> list[Term]:
        """The values as PostgreSQL compares them."""
        terms = [term.native() if term.kind == Kind.TEXT else term for term in terms]
        if any(term.type == t.REAL for term in terms) and len({term.type for term in terms} - {t.UNKNOWN}) > 1:
            terms = [term.to(t.DOUBLE) if term.type == t.REAL else term for term in terms]
        target = ordered(Term("", common(terms, construct)), construct).type
        if target == t.NUMERIC and not target.faithful:
            short = [term.value is not None and len(term.value) <= 15 for term in terms]
            return [self.widen(term, target) if keep else self.snapped(self.widen(term, target).to(target))
                    for term, keep in zip(terms, short, strict=True)]  # fmt: skip
        if target.kind == Kind.INTEGER:
            return [literals.read(term.value, target) if term.kind is None and term.value is not None else term
                    for term in terms]  # fmt: skip
        return self.blend(terms, construct)[0]

    def known(self, term: Term) -> Term:
        return self.cast(term, t.TEXT) if term.type == t.UNKNOWN else term

    def condition(self, term: Term, construct: str) -> Term:
        if term.kind not in (None, Kind.BOOLEAN):
            raise refuse(f"{construct} with {term.type} in place of a boolean")
        return self.cast(term, t.BOOLEAN)
