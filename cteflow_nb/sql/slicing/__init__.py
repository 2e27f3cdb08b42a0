"""Prove that a query keeps the rows of each value of a key apart, so that it can be run a range of keys at a time.

The proof only ever says yes or "not known": what it does not recognise leaves the query whole.
"""

from cteflow_nb.sql.slicing.cuts import Cut, Range
from cteflow_nb.sql.slicing.keys import cuts
from cteflow_nb.sql.slicing.reading import Reading

__all__ = ["Cut", "Range", "Reading", "cuts"]
