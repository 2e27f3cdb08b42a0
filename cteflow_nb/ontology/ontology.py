"""An ontology file with its connection: what is checked, saved, applied and resolved."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

from cteflow_nb.engines import Database
from cteflow_nb.engines.base import Unavailable
from cteflow_nb.engines.jobs import Job, interruptibly
from cteflow_nb.errors import FlowError, Problem, check_characters, warn
from cteflow_nb.flow import Flow, Handle
from cteflow_nb.formats import files, yaml_text
from cteflow_nb.formats.files import PathLike
from cteflow_nb.ontology import applying, pictures, reading
from cteflow_nb.ontology.dialects import sql_for
from cteflow_nb.ontology.graph import Graph
from cteflow_nb.ontology.model import SCHEMA
from cteflow_nb.ontology.settings import FlowSource, Settings, typed
from cteflow_nb.ontology.store import HELD, Store, Version
from cteflow_nb.sql.names import MAX_NAME_BYTES, quote, shortened

if TYPE_CHECKING:
    import pandas as pd

    from cteflow_nb.views.ontology_model import ModelView

T = TypeVar("T")
DEFAULT_SCHEMA = "ontology"


class Ontology:
    """Get one from `from_yaml`, `load` or `stored`. Its versions and graphs are kept in one schema of the database."""

    _yaml: str
    _read: reading.Reading
    _settings: Settings
    _flows: dict[str, Flow | Handle]
    _schema: str
    _db: Database | None

    def __init__(self, *_: object, **__: object) -> None:
        raise FlowError("use cf.Ontology.from_yaml(text, db=db), or cf.Ontology.load(path, db=db).")

    @classmethod
    def from_yaml(
        cls,
        text: str,
        db: Database | None = None,
        *,
        schema: str = DEFAULT_SCHEMA,
        flows: Mapping[str, Flow | Handle] | None = None,
        exclude: Mapping[str, Iterable[object]] | None = None,
        phone_region: str | None = None,
        shared_limit: int | None = None,
    ) -> Self:
        """Read the text of a file. Only what is no YAML is refused here: `validate` gives the other problems.

        `flows` gives a flow, or one of its nodes, for a `clean/` name. The other settings override the file's
        `x-cteflow`, but values to `exclude` are added to its own.
        """
        if not isinstance(text, str):
            raise FlowError(
                f"the YAML must be text, not {type(text).__name__}. For a file, use cf.Ontology.load(path)."
            )
        if "\n" not in text and text.strip().lower().endswith((".yaml", ".yml")) and ": " not in text:
            raise FlowError("this takes the text of a file. For a path, use cf.Ontology.load(path).")
        self = cls.__new__(cls)
        self._yaml, self._read = check_characters(text), reading.read(text)
        self._settings, self._flows, self._schema = self._read.settings, _named(flows), _checked(schema)
        self.db = db
        for key, value in {"exclude": exclude, "phone_region": phone_region, "shared_limit": shared_limit}.items():
            self._settings = self._settings if value is None else self._settings.changed(key, value)
        return self

    @classmethod
    def load(cls, path: PathLike, db: Database | None = None, **settings: Any) -> Self:
        """Read a file. The settings are those of `from_yaml`."""
        file = files.resolved(path)
        try:
            yaml_text.check_size(file.stat().st_size)
            text = files.decoded(file.read_bytes())
            reading.read(text)
        except OSError as error:
            raise FlowError(f"{os.fspath(path)} could not be read: {error.strerror}.") from None
        except FlowError as error:
            raise FlowError(f"{file.name}: {error}") from None
        return cls.from_yaml(text, db, **settings)

    @classmethod
    def stored(cls, db: Database, version: int | None = None, *, schema: str = DEFAULT_SCHEMA) -> Self:
        """A saved version, with its settings and flows: by default the active one, or else the latest."""

        def chosen(store: Store) -> Version:
            current, saved = store.current(), store.versions()
            if version is None and not saved:
                raise FlowError(f"no ontology is saved in the schema {quote(schema)}.")
            default = (current and current.version) or max((one.number for one in saved), default=0)
            return store.version(default if version is None else version)

        found = cls.from_yaml("nodes: []", db, schema=schema)._asking(chosen)
        self = cls.from_yaml(found.yaml, db, schema=schema)
        self._settings = found.settings
        return self

    @property
    def db(self) -> Database | None:
        return self._db

    @db.setter
    def db(self, db: Database | None) -> None:
        if not isinstance(db, Database | None):
            raise FlowError("db must be a connection, from cf.connect(…) or cf.demo().")
        self._db = db

    @property
    def schema(self) -> str:
        return self._schema

    @property
    def labels(self) -> list[str]:
        return list(self._read.model.labels)

    @property
    def edge_types(self) -> list[str]:
        return list(self._read.model.types)

    @property
    def timeline(self) -> Any:
        """The file's `timeline`, which nothing uses."""
        return copy.deepcopy(self._read.timeline)

    def to_yaml(self) -> str:
        """The text as it was given."""
        return self._yaml

    def exclude(self, identifier: str, *values: object) -> None:
        """Those values of an identifier match nothing, from the next `resolve` or `apply` of this file on."""
        self._settings = self._settings.changed("exclude", {identifier: values})

    def validate(self) -> list[Problem]:
        """Every problem, with its line; it raises none. With a connection, tables and columns are looked up too."""
        try:
            settings = self._frozen()
            return interruptibly(lambda job: applying.examine(self._read, settings, self.db, job))[1]
        except FlowError as error:
            unchecked = applying.examine(self._read, self._settings, None, Job())[1]
            words = f"the sources were not checked: {error}" if isinstance(error, Unavailable) else str(error)
            return [*unchecked, Problem(None, None, words)]

    def resolve(self) -> Graph:
        """Work out the graph of this file. It saves no version, and leaves an active graph as it is."""
        return self._make(self._yaml, self._frozen(), lambda _: None)

    def save(self, note: str = "") -> int:
        """Store this file as a version, without making it active, and return its number."""
        db, settings, note = self._connected(), self._frozen(), typed(note)

        def work(job: Job) -> int:
            applying.refuse(applying.examine(self._read, settings, db, job)[1])
            with db._writing("UTC", job) as session:
                store = Store.to_change(sql_for(session), self.schema)
                return store.save(store.numbered(self._yaml, settings, note))

        return interruptibly(work)

    def apply(self, version: int | None = None, *, reset: bool = False) -> Graph:
        """Resolve a saved version, or else save and resolve this file, and make that the active graph.

        With `reset`, the ids and the merges of the graphs before it are forgotten.
        """
        if version is not None:
            saved = self._asking(lambda store: store.version(version))
            return self._make(saved.yaml, saved.settings, lambda _: saved, reset=reset)
        settings = self._frozen()
        return self._make(self._yaml, settings, lambda store: store.numbered(self._yaml, settings), reset=reset)

    def rollback(self, version: int | None = None) -> Graph:
        """Apply an earlier version: by default the one that the active one replaced."""
        saved = self._asking(Store.previous if version is None else lambda store: store.version(version))
        return self._make(saved.yaml, saved.settings, lambda _: saved, back=True)

    def refresh(self) -> Graph:
        """Read every source again, for the active version."""
        active = self._asking(Store.active)

        def still(store: Store) -> Version:
            if (number := store.active().number) != active.number:
                raise FlowError(f"version {number} was applied meanwhile, so nothing was refreshed.")
            return active

        return self._make(active.yaml, active.settings, still)

    def graph(self) -> Graph:
        """The current graph as it is stored: the active one, or until there is one, the latest that was resolved."""
        if (current := self._asking(Store.current)) is None:
            raise FlowError(f"the schema {quote(self.schema)} holds no graph yet. Resolve or apply an ontology first.")
        HELD.add(current)
        return Graph._of(self._connected(), self.schema, current)

    def versions(self) -> pd.DataFrame:
        """A row for each saved version. Its state is `active`, `superseded` or `saved`."""
        import pandas as pd

        frame = pd.DataFrame(self._versions(), columns=["version", "state", "saved_at", "applied_at", "note"])
        return frame.assign(**{key: pd.to_datetime(frame[key], utc=True) for key in ("saved_at", "applied_at")})

    def _versions(self) -> list[dict[str, Any]]:
        saved, applied, current = self._asking(lambda store: (store.versions(), store.applied(), store.current()))
        states = {**dict.fromkeys(applied, "superseded"), (current and current.version) or 0: "active"}
        return [
            {"version": number, "state": states.get(number, "saved"), "saved_at": at}
            | {"applied_at": applied.get(number), "note": note}
            for number, at, note, *_ in saved
        ]

    def show(self) -> ModelView:
        """The labels, their sources and the edges, as a graph in a notebook."""
        return pictures.of_model(self._read.model)

    def _ipython_display_(self) -> None:
        self.show()._ipython_display_()

    def __repr__(self) -> str:
        return f"<Ontology of {', '.join([*self.labels, *self.edge_types]) or 'nothing'}>"

    def _connected(self) -> Database:
        if self.db is None:
            raise FlowError("the ontology has no connection. Give it one: ontology.db = cf.connect(…).")
        if self.schema.lower() in (SCHEMA, self.db._schemas.scratch.lower()):
            raise FlowError(f"the schema {self.schema} has another use. Keep the ontology in one of its own.")
        return self.db

    def _frozen(self) -> Settings:
        """The settings, with each flow as it is now."""
        flows = dict(self._settings.flows)
        for name, given in self._flows.items():
            flow = given.flow if isinstance(given, Handle) else given
            if flow.db not in (None, self.db):
                advice = f'Give it this one, or register its rows: db.register("{name}", flow.to_pandas()).'
                raise FlowError(f"the flow for {SCHEMA}/{name} has another connection than the ontology. {advice}")
            flows[name] = FlowSource(flow.to_yaml(), flow._id(given if isinstance(given, Handle) else None))
        return replace(self._settings, flows=flows)

    def _asking(self, ask: Callable[[Store], T]) -> T:
        db = self._connected()

        def work(job: Job) -> T:
            with applying.reading_store(db, self.schema, job) as store:
                return ask(store)

        return interruptibly(work)

    def _make(self, yaml: str, settings: Settings, version: Callable[[Store], Version | None], **how: bool) -> Graph:
        db = self._connected()
        stored = interruptibly(lambda job: applying.make(db, self.schema, job, yaml, settings, version, **how))
        for problem in stored.built.problems:
            warn(problem)
        return Graph._of(db, self.schema, stored)


def _checked(schema: str) -> str:
    if not isinstance(schema, str) or not typed(schema).strip() or shortened(schema) != schema:
        raise FlowError(f"schema must be a name of {MAX_NAME_BYTES} bytes at most, not {schema!r}.")
    return schema.strip()


def _named(flows: Mapping[str, Flow | Handle] | None) -> dict[str, Flow | Handle]:
    flows = {} if flows is None else flows
    if not isinstance(flows, Mapping) or not all(isinstance(flow, Flow | Handle) for flow in flows.values()):
        raise FlowError('flows must map names to flows or their nodes, such as {"clean/crm": flow}.')
    return {str(name).strip().casefold().removeprefix(f"{SCHEMA}/"): flow for name, flow in flows.items()}
