"""A command on a terminal of its own."""

import os
import pty
import select
import subprocess

from tests.support.agent import HAMKEEP


def converse(arguments, conversation):
    """Answer each prompt in turn. Returns the screen up to the last one. The command must succeed."""
    ours, theirs = pty.openpty()
    command = [*HAMKEEP, *map(str, arguments)]
    screen = ""
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    ) as process:
        try:
            for prompt, answer in conversation:
                shown = ""
                while not shown.endswith(prompt):
                    assert select.select([ours], [], [], 60)[0], screen + shown
                    shown += os.read(ours, 4096).decode()
                screen += shown
                os.write(ours, f"{answer}\n".encode())
            assert process.wait(60) == 0
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)
    return screen
