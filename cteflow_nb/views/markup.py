"""What every picture that we write as HTML or SVG shares."""

import html
import re

STILL = "tex2jax_ignore mathjax_ignore"
"""These classes keep MathJax from reading $…$ in a label or in SQL as a formula."""


def escape(text: str) -> str:
    """XML has no way to hold a control character."""
    return html.escape(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]", " ", text))
