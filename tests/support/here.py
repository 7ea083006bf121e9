"""The command, run in this process, which saves the start of another."""

import contextlib
import io

from soundstage._cli.main import main


def run_here(*arguments, status=0):
    """All that it printed."""
    printed = io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        assert main([str(each) for each in arguments]) == status, printed.getvalue()
    return printed.getvalue()
