"""How each step ended, kept under all that it followed from. A resume walks the flow again, and repeats the rest."""

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cteflow_nb.errors import FlowError
from cteflow_nb.graph.handling import End
from cteflow_nb.runs.products import Product
from cteflow_nb.runs.reports import SETTLED, StepReport, StepStatus


@dataclass(frozen=True)
class Outcome:
    status: StepStatus = "waiting"
    message: str = ""
    product: Product | None = None
    seconds: float | None = None
    attempts: int = 0
    error: FlowError | None = None
    holds: bool = False
    """It failed and stopped the run, so what follows it waits."""
    for_failure: bool = False
    """It was skipped because a step that feeds it failed."""
    writes: bool = False
    final: bool = True
    """If not, it is of one pass of a loop that has not ended."""

    @property
    def is_settled(self) -> bool:
        return self.status in SETTLED and not self.holds

    def report(self, node_id: str) -> StepReport:
        stored = self.product and self.product.stored
        rows, columns = (stored.rows, len(stored.columns)) if stored else (None, None)
        return StepReport(node_id, self.status, rows, columns, self.seconds, self.attempts, self.message, self.error)


class Products(Mapping[str, Product]):
    def __init__(self, outcomes: Mapping[str, Outcome]) -> None:
        self._outcomes = outcomes

    def __getitem__(self, node_id: str) -> Product:
        if (product := self._outcomes[node_id].product) is None:
            raise KeyError(node_id)
        return product

    def __iter__(self) -> Iterator[str]:
        return (node_id for node_id, outcome in list(self._outcomes.items()) if outcome.product)

    def __len__(self) -> int:
        return sum(1 for _ in self)


class Decision(NamedTuple):
    basis: Hashable
    values: object
    unmet: str | None
    """The condition that was not met, if any."""


@dataclass
class Memo:
    """Each entry is filed under its step or container and its pass, with what it followed from."""

    drop: Callable[[list[Product]], None]
    outcomes: dict[tuple[End, Hashable], tuple[Hashable, Outcome]] = field(default_factory=dict)
    decisions: dict[tuple[End, Hashable], Decision] = field(default_factory=dict)
    lost: dict[tuple[End, Hashable, Hashable], object] = field(default_factory=dict)
    """Rows that are worked out again only because they were lost count as the same, so nothing is written twice."""

    def known(self, end: End, key: Hashable, basis: Hashable) -> Outcome | None:
        found = self.outcomes.get((end, key))
        return found[1] if found and found[0] == basis else None

    def keep(self, end: End, key: Hashable, basis: Hashable, outcome: Outcome) -> Outcome:
        if outcome.product and (token := self.lost.pop((end, key, basis), None)):
            outcome = replace(outcome, product=replace(outcome.product, token=token))
        old, self.outcomes[end, key] = self.outcomes.get((end, key)), (basis, outcome)
        if old and old[1].product:
            self.drop([old[1].product])
        return outcome

    def lose(self, is_whole: Callable[[Product], bool]) -> None:
        for (end, key), (basis, outcome) in list(self.outcomes.items()):
            if (product := outcome.product) and product.owns_table and not is_whole(product):
                del self.outcomes[end, key]
                self.lost[end, key, basis] = product.token
                self.drop([product])

    def forget(self, ends: Collection[End]) -> None:
        gone = [self.outcomes.pop(key)[1] for key in list(self.outcomes) if key[0] in ends]
        self.decisions = {key: decision for key, decision in self.decisions.items() if key[0] not in ends}
        self.lost = {key: token for key, token in self.lost.items() if key[0] not in ends}
        self.drop([outcome.product for outcome in gone if outcome.product])
