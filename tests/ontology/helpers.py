"""A dealer's customers and their cars, seen by four systems."""

import warnings

import yaml

import cteflow_nb as cf

DEALER = """\
version: "1"
nodes:
  - label: Customer
    source: clean/shop
    connector: postgres
    connector_instance: shop
    id_field: external_id
    er_fields: [cpf, email]
    properties: [external_id, name, cpf, email]
  - label: Customer
    source: clean/loans
    connector_instance: loans
    id_field: external_id
    er_fields: [cpf, contract]
    identifier_columns: {cpf: TAX_ID}
    normalizers: {contract: alnum}
    properties: [external_id, name, TAX_ID, contract]
  - label: Car
    source: clean/registry
    id_field: external_id
    er_fields: [plate, vin]
    properties: [external_id, plate, vin, model]
  - label: Car
    source: clean/insurer
    id_field: external_id
    er_fields: [plate]
    indexed_fields: [colour]
    properties: [external_id, plate, colour, year]
edges:
  - type: OWNS
    source: clean/registry
    from: {label: Customer, match_field: cpf, source_column: owner_cpf}
    to: {label: Car, match_field: plate, source_column: plate}
"""
DEALER_ROWS = """
CREATE SCHEMA clean;
CREATE TABLE clean.shop (external_id integer, name text, cpf text, email text);
INSERT INTO clean.shop VALUES (1, 'First Buyer', '529.982.247-25', 'One+offers@Example.com'), (2, ' ', NULL, 'one@example.com'),
  (3, 'Other Buyer', '', NULL);
CREATE TABLE clean.loans (external_id text, name text, tax_id text, contract text);
INSERT INTO clean.loans VALUES ('L7', 'FIRST B.', '52998224725', 'C-10'), ('L8', NULL, NULL, 'c 10');
CREATE TABLE clean.registry (external_id integer, plate text, vin text, model text, owner_cpf text);
INSERT INTO clean.registry VALUES (1, 'ABC1D23', 'VIN1', 'Hatch', ' 529 982 247 25'), (2, 'XYZ9K88', 'VIN2', 'Van', NULL);
CREATE TABLE clean.insurer (external_id integer, plate text, colour text, year integer);
INSERT INTO clean.insurer VALUES (1, 'abc1d23 ', 'silver', 2021);
"""


def node(source, *identifiers, label="P", more=(), **fields):
    columns = [fields.get("identifier_columns", {}).get(name, name) for name in identifiers]
    return {"label": label, "source": f"clean/{source}", "id_field": "id", "er_fields": list(identifiers), "properties": ["id", *columns, *more], **fields}  # fmt: skip


def text(*nodes, edges=()):
    return yaml.safe_dump({"nodes": list(nodes), "edges": list(edges)}, allow_unicode=True, sort_keys=False)


def quietly(call):
    """The warnings are in `graph.problems` too."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cf.FlowWarning)
        return call()


def resolved(db, *nodes, edges=(), **settings):
    return quietly(cf.Ontology.from_yaml(text(*nodes, edges=edges), db, **settings).resolve)


def table(scratch, name, columns, *rows):
    """Make clean.name anew. `columns` is as in CREATE TABLE."""
    values = ", ".join(f"({', '.join('NULL' if one is None else repr_sql(one) for one in row)})" for row in rows)
    scratch.run(f"CREATE SCHEMA IF NOT EXISTS clean; DROP TABLE IF EXISTS clean.{name}; CREATE TABLE clean.{name} ({columns})")  # fmt: skip
    if rows:
        scratch.run(f"INSERT INTO clean.{name} VALUES {values}")


def repr_sql(value):
    return "'" + str(value).replace("'", "''") + "'"


def clusters(graph, label="P"):
    """The ids of each entity's records."""
    return sorted(sorted(ids) for _, ids in graph.records(label).groupby("entity_id")["record_id"])


def ids(graph, label="P"):
    return dict(graph.records(label)[["record_id", "entity_id"]].to_numpy())


def plain(frame, *columns):
    chosen = frame[list(columns)] if columns else frame
    return [tuple(row) for row in chosen.astype(object).where(chosen.notna(), None).to_numpy()]


def said(graph):
    return "\n".join(map(str, graph.problems))
