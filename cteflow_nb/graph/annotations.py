"""Edits of notes and highlights, which never change a row."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from cteflow_nb.graph.boxes import SMALLEST_ANNOTATION
from cteflow_nb.graph.document import Annotation, Document


def put(document: Document, annotation: Annotation) -> Document:
    width, height = (max(size, SMALLEST_ANNOTATION) for size in (annotation.width, annotation.height))
    sized = replace(annotation, width=width, height=height)
    return replace(document, annotations={**document.annotations, annotation.id: sized})


def update(document: Document, annotation_id: str, **changes: Any) -> Document:
    return put(document, replace(document.annotation(annotation_id), **changes))


def remove(document: Document, annotation_ids: Iterable[str]) -> Document:
    gone = set(annotation_ids)
    return replace(document, annotations={key: kept for key, kept in document.annotations.items() if key not in gone})
