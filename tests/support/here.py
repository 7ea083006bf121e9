"""The command, run in this process, which saves the start of another."""

import contextlib
import io

from soundstage._cli.main import main


def run_here(*arguments, status=0):
    """All that it printed."""
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        code = main([str(each) for each in arguments])
    text = printed.buffer.getvalue().decode()
    assert code == status, text
    return text
