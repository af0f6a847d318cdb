"""The `kintag` command. Each module here that is named in `COMMANDS` holds one `command`.

Results go to stdout, and all else to stderr. The exit status is 0 if all was done, 1 if the
command failed or some files could not be read, and 2 for wrong usage.

This module imports `console` only where it is used, so that `kintag --help` needs no NumPy.
"""

import atexit
import gc
import io
import os
import sys
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

import kintag
from kintag.errors import ChoiceError, KintagError, KintagWarning, cause_of

COMMANDS = {
    "review": "Tag a folder on a page that learns from each decision.",
    "train": "Learn keywords from tagged photos.",
    "annotate": "Give keywords to photos.",
    "explain": "Show the tagged photos behind a photo's keywords.",
    "search": "Rank photos by keywords, or by likeness to one photo.",
    "report": "Make an offline page on which to correct the guesses.",
    "undo": "Take back the guesses that kintag wrote.",
    "add": "Teach a model more photos, or corrections.",
    "remove": "Make a model forget photos.",
    "rename": "Rename a model's words, or merge them.",
    "forget": "Make a model forget words.",
    "info": "Show a model's words and settings.",
    "evaluate": "Measure accuracy on photos held out from training.",
    "compare": "Compare methods and features, with error bars.",
    "audit": "List the keywords that are most likely wrong or missing.",
    "cache": "Show or clear the cache of encoders' vectors and weights.",
}

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class _Commands(click.Group):
    """Imports a command only when it is run."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"kintag.cli.{cmd_name}").command
        return command


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(kintag.__version__, prog_name="kintag")
@click.pass_context
def group(context: click.Context) -> None:
    """Learn your own keywords from the photos that you have tagged, and tag the rest.

    \b
      kintag train tagged.csv -o my.kintag
      kintag annotate my.kintag new/
    """
    from kintag.cli.console import showing_the_log

    context.with_resource(showing_the_log())


def main() -> NoReturn:
    """Run the command line. A user's mistake ends it with one line, and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    _collect_garbage_seldom()
    warnings.simplefilter("always", KintagWarning)
    warnings.showwarning = _show_warning
    try:
        sys.exit(group.main(prog_name="kintag", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.UsageError as error:
        command = "kintag"
        if error.ctx:
            command = error.ctx.command_path
        _fail(f"{' '.join(error.format_message().split())} See {command} --help.", 2)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _complain("interrupted")
        sys.stdout.flush()
        os._exit(_INTERRUPTED)  # An ordinary exit would wait for a thread that is loading torch.
    except ChoiceError as error:
        _fail(error, 2)
    except KintagError as error:
        _fail(error, 1)
    except OSError as error:
        _fail(_message_for(error), 1)
    except MemoryError:
        _fail("out of memory; try fewer photos or shorter features", 1)


def _collect_garbage_seldom() -> None:
    """Most of a short command's objects are modules, which Python would search again and again."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # The last search, as Python ends, frees nothing that matters.


def _message_for(error: OSError) -> str:
    if error.filename:
        return f"{error.filename}: {cause_of(error)}"
    if not _can_print():
        return f"standard output: {cause_of(error)}"
    return cause_of(error)


def _complain(message: object) -> None:
    from kintag.cli.console import complain

    complain(message)


def _can_print() -> bool:
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()  # Or Python would try again as it ends, and complain in its own way.
        return False
    return True


def _fail(message: object, status: int) -> NoReturn:
    _complain(message)
    sys.exit(status)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _complain(f"warning: {message}")
