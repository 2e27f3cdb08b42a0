"""Spark's errors, in a sentence."""

import re

from py4j.protocol import Py4JError
from pyspark.errors import PySparkException

FAILURES = (PySparkException, Py4JError, ConnectionError)
_CONDITION = re.compile(r"\[([A-Z][A-Z_0-9.]+)\] (.*)")
_ADVICE = re.compile(r" (?:SQLSTATE|Use `?'?try_|If necessary set|Correct the value as per|You can set).*")
_CALL = re.compile(r"An error occurred while calling \S+\s*: (?:[\w.]+: )?")
_GONE = re.compile(r"stopped SparkContext|SparkContext was shut down|NO_ACTIVE_SESSION|RETRIES_EXCEEDED|UNAVAILABLE")


def details(error: Exception) -> str:
    """Spark's words, without the frames of Java and the plan."""
    text = str(error)
    found = _CONDITION.findall(text)
    return (
        f"{found[-1][0]}: {found[-1][1]}" if found else " ".join(_CALL.sub("", text).split("\n\tat ")[0].split())[:600]
    )


def explained(error: Exception) -> str:
    if "Max iterations" in str(error):
        advice = "Use flow.run(), or raise spark.sql.analyzer.maxIterations."
        return f"the chain of nodes is too long for Spark's analyzer. {advice}"
    if "FAILED_READ_FILE.FILE_NOT_EXIST" in str(error):
        advice = "Call spark.catalog.refreshTable(name), and make and register any DataFrame of it again."
        return f"a table's files have been replaced since Spark listed them. {advice}"
    if "_InactiveRpcError" in str(error) and (said := re.search(r'details = "(.*)"', str(error))):
        return f"{said[1].rstrip('.')}."
    words = _ADVICE.sub("", re.sub(r"^[A-Z][A-Z_0-9.]+: ", "", details(error)))
    return words.rstrip(".; ") + "."


def is_gone(error: Exception) -> bool:
    return (
        isinstance(error, ConnectionError)
        or type(error).__name__ == "Py4JNetworkError"
        or bool(_GONE.search(str(error)))
    )
