"""A group of commands, which turns errors into messages and exit codes."""

from __future__ import annotations

import atexit
import gc
import io
import logging
import os
import sys
from typing import Any

import click

from ..errors import CroissantTasksError, InputError
from .output import ProgressBar, note, wants_colour

_SETTINGS = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True}


class _Notes(logging.Handler):
    """Prints warnings, and the progress of downloads."""

    def __init__(self) -> None:
        super().__init__()
        self._bar = ProgressBar()

    def emit(self, record: logging.LogRecord) -> None:
        if progress := getattr(record, "progress", None):
            self._bar(*progress)
        else:
            note(("warning: " if record.levelno > logging.INFO else "") + record.getMessage())


class Commands(click.Group):
    """Exit 1: the input was judged and fails. Exit 2: a wrong call, or the job could not be done."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options["context_settings"] = _SETTINGS
        super().__init__(*args, **options)

    def __call__(self, *args: Any, **options: Any) -> Any:
        """The start of the program."""
        _use_utf8()
        atexit.register(gc.freeze)
        return super().__call__(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        # mlcroissant's logging gives the root logger a handler, which would repeat each warning.
        log = logging.getLogger("croissant_tasks")
        log.handlers, log.propagate = [_Notes()], False
        log.setLevel(logging.INFO)
        ctx.call_on_close(lambda: log.setLevel(logging.NOTSET))
        ctx.call_on_close(lambda: setattr(log, "propagate", True))
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except CroissantTasksError as error:
            _print_error(error)
            sys.exit(1 if isinstance(error, InputError) else 2)
        except BrokenPipeError:
            # As for "| head". The code is the shell's for that, since 1 would say that a check failed.
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            sys.exit(141)
        except OSError as error:
            from ..base.files import explained

            note(f"error: {explained(error)}")
            sys.exit(2)
        except KeyboardInterrupt:
            note("Interrupted.")
            sys.exit(130)


def _use_utf8() -> None:
    """Cards name files in Unicode, so names, arguments and output are UTF-8 in every locale.

    Python settles the encoding of file names as it starts, and only a restart can change it.
    """
    if sys.getfilesystemencoding() != "utf-8":
        os.environ["PYTHONUTF8"] = "1"  # For the programs that we start.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _print_error(error: CroissantTasksError) -> None:
    if report := getattr(error, "report", None):
        from ..check.reporters import render_report

        shown = report._replace(findings=report.errors, lacks={})
        click.echo(render_report(shown, colour=wants_colour(sys.stderr)), err=True)
    else:
        for line in f"error: {error}".splitlines():
            note(line)
