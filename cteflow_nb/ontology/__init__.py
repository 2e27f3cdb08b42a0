"""Entities and their edges, resolved in the database from an ontology file."""

from cteflow_nb.ontology.graph import Graph
from cteflow_nb.ontology.ontology import Ontology

__all__ = ["Graph", "Ontology"]
