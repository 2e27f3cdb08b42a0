"""An ontology's model, as the plain data that its picture is made of."""

from cteflow_nb.ontology.model import End, Model, unique
from cteflow_nb.views.ontology_model import LabelCard, ModelView, SourceCard, Verb


def of_model(model: Model) -> ModelView:
    labels = [
        LabelCard(
            name, [SourceCard(one.path, one.instance, [i.name for i in one.identifiers]) for one in label.sources]
        )
        for name, label in model.labels.items()
    ]
    verbs = []
    for link in model.links:
        start, finish = (model.label(end.label) for end in link.ends)
        if start and finish:
            verbs.append(
                Verb(link.type, link.path, start.name, _fields(link.ends[0]), finish.name, _fields(link.ends[1]))
            )
    return ModelView(labels, verbs)


def _fields(end: End) -> str:
    return " or ".join(unique(match.field or "id" for match in end.matches))
