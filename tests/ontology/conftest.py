import pytest

import cteflow_nb as cf
from tests.ontology.helpers import DEALER, DEALER_ROWS


@pytest.fixture
def dealer(scratch):
    scratch.run(DEALER_ROWS)
    return cf.Ontology.from_yaml(DEALER, scratch.db)
