"""The choice of a function's rule by the types of its arguments, as PostgreSQL makes it."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import product

from cteflow_nb.sql.columns import NUMBERS, Kind
from cteflow_nb.sql.translate import terms as t
from cteflow_nb.sql.translate.casting import Casting
from cteflow_nb.sql.translate.terms import Term, Type, refuse

Result = Type | Callable[[Type], Type]
Rule = tuple[Result, str] | Callable[..., Term]

_TYPES = {"text": t.TEXT, "boolean": t.BOOLEAN, "json": t.JSON, "date": t.DATE, "time": t.TIME, "int": t.INTEGER}
_TYPES |= {"timestamp": t.TIMESTAMP, "instant": t.INSTANT, "interval": t.INTERVAL}
_EXACT = {name: frozenset({known.kind}) for name, known in _TYPES.items()}
_EXACT |= dict.fromkeys(("number", "real", "float"), NUMBERS)
_EXACT |= {"whole": _EXACT["int"], "numeric": NUMBERS - {Kind.FLOAT}, "array": frozenset({Kind.ARRAY})}
_EXACT |= {"any": frozenset({*Kind, None}), "sortable": frozenset({*Kind, None}) - {Kind.JSON}}
_IMPLICIT = {("timestamp", Kind.DATE), ("instant", Kind.DATE), ("instant", Kind.TIMESTAMP)}


def _cost(parameter: str, arg: Term, others: Sequence[Term]) -> int:
    if arg.kind in _EXACT[parameter]:
        return 0
    if arg.kind is None:  # a string or NULL is first tried as text, or as the kind of what stands beside it
        return 0 if parameter == "text" or any(other.kind in _EXACT[parameter] for other in others) else 1
    return 2 if (parameter, arg.kind) in _IMPLICIT else 1000


def _passed(casts: Casting, parameter: str, arg: Term, args: Sequence[Term]) -> Term:
    if parameter in ("any", "sortable"):
        return arg
    if parameter in _TYPES:
        return casts.cast(arg, _TYPES[parameter])
    if arg.kind is None:
        fallback = {"whole": t.INTEGER, "array": t.TEXT.array, "numeric": t.NUMERIC}.get(parameter, t.DOUBLE)
        beside = next((other.native().type for other in args if other.kind in _EXACT[parameter]), fallback)
        arg = casts.cast(arg, t.NUMERIC if beside.kind == Kind.NUMERIC and arg.value else beside)
    return arg.to(t.DOUBLE) if parameter in ("real", "float") and arg.type == t.REAL else arg.native()


class Overloads:
    def __init__(self, casts: Casting, rules: dict[str, Rule]) -> None:
        """A key is the names, then the kinds of the arguments. `?` makes one optional, and `...` repeats it."""
        self._casts = casts
        self._by_name: dict[str, list[tuple[tuple[str, ...], Rule]]] = defaultdict(list)
        for key, rule in rules.items():
            names, _, parameters = key.removesuffix(")").partition("(")
            choices = [parameter.split("|") for parameter in parameters.split(", ") if parameter]
            for name, signature in product(names.split(), product(*choices)):
                self._by_name[name].append((signature, rule))

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def apply(self, name: str, args: Sequence[Term]) -> Term:
        fits = []
        for given in (args, args[::-1]) if name in ("+", "*") else (args,):
            for signature, rule in self._by_name.get(name, []):
                parameters = [parameter.rstrip("?.") for parameter in signature]
                if signature and signature[-1].endswith("..."):
                    parameters += parameters[-1:] * (len(given) - len(parameters))
                if sum("?" not in parameter for parameter in signature) <= len(given) <= len(parameters):
                    pairs = list(zip(parameters, given, strict=False))
                    fits.append((sum(_cost(parameter, arg, given) for parameter, arg in pairs), pairs, rule))
        if not fits or min(fit[0] for fit in fits) >= 1000:
            kinds = ", ".join(str(arg.type) for arg in args)
            raise refuse(f"{name.replace('*', '')}({kinds})" if name[0].isalpha() else f"the operator {name} ({kinds})")
        _, pairs, rule = min(fits, key=lambda fit: fit[0])
        passed = [_passed(self._casts, parameter, arg, args) for parameter, arg in pairs]
        if callable(rule):
            return rule(*passed)
        result, template = rule
        passed = [self._casts.known(arg) for arg in passed]
        return self._casts.fill(template, result(passed[0].type) if callable(result) else result, *passed)
