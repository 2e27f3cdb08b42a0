"""The `cteflow` command: a thin caller of the flow. Nothing heavy is imported until the arguments are read."""

import contextlib
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Sequence
from importlib import import_module
from pathlib import Path

from cteflow_nb.cli import arguments
from cteflow_nb.cli.console import Console
from cteflow_nb.cli.exits import Exit, Failure, failing_as
from cteflow_nb.errors import FlowError, FlowWarning

_MODULES = ("design", "ontology", "preview", "run", "schedule")
_STOPPED = "Any query was cancelled, and any write that had not finished was rolled back."


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    _open_closed_streams()
    console = Console(words)
    with _signals() as received, warnings.catch_warnings():
        warnings.simplefilter("always", FlowWarning)
        warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")  # our rows come by Arrow
        warnings.showwarning = lambda message, *_, **__: console.warn(str(message))
        try:
            try:
                _run(words, console)
            except BaseException as error:
                failure = _as_failure(error, received)
                console.fail(failure)
                return failure.exit
        except OSError:  # the failure cannot be told either
            _abandon_output()
            return Exit.CLOSED_PIPE if isinstance(sys.exception(), BrokenPipeError) else Exit.FAILED
    return Exit.OK


def _run(words: list[str], console: Console) -> None:
    if (given := arguments.parse(words)) is None:
        sys.stdout.flush()
        return
    console.json, console.quiet = given.json, given.quiet
    with console.doing("Starting"):
        module = import_module(f"{__name__}.{given.command if given.command in _MODULES else 'commands'}")
    with failing_as(Exit.INVALID):
        getattr(module, given.command.replace("-", "_"))(given, console)


def _as_failure(error: BaseException, received: list[int]) -> Failure:
    """After a signal, any error is its doing: a library that is being imported may turn it into another."""
    if isinstance(error, BrokenPipeError):
        raise error
    if received or isinstance(error, KeyboardInterrupt):
        facts = error.facts if isinstance(error, Failure) else {}
        left = " ".join(getattr(error, "__notes__", [_STOPPED]))
        return Failure(Exit(128 + [*received, signal.SIGINT][0]), FlowError(f"interrupted. {left}"), **facts)
    if isinstance(error, Failure):
        return error
    if isinstance(error, SystemExit):  # JupyterLab's
        return Failure(Exit.FAILED, FlowError("JupyterLab stopped with the error above."))
    if isinstance(error, OSError):
        return Failure(Exit.FAILED, FlowError(f"{error.filename or 'the output'}: {error.strerror or error}."))
    trace = "".join(traceback.format_exception(error)).rstrip()
    return Failure(Exit.BUG, FlowError(f"this is a fault of cteflow-nb, and not of your flow.\n{trace}"))


@contextlib.contextmanager
def _signals() -> Iterator[list[int]]:
    """Make each signal to stop act as Ctrl-C does, unless it is ignored, as under nohup."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    names = ("SIGINT", "SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {number: signal.signal(number, stop) for number in numbers if signal.getsignal(number) != signal.SIG_IGN}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _open_closed_streams() -> None:
    """A daemon may start us with none, and Python then has None for each."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, Path(os.devnull).open(mode, encoding="utf-8"))  # noqa: SIM115


def _abandon_output() -> None:
    """Else Python would try again to flush it on its way out, and complain."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
