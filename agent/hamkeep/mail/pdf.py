"""The text of a PDF's first page.

A PDF is a stranger's file, and can keep a parser busy for ever or fill any memory. So this module runs itself
as a process with limits, and whatever happens there, the message is judged on the rest.
"""

import logging
import math
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import BytesIO

from hamkeep.mail.limits import PDF_MEMORY, PDF_SECONDS, WORDS_LENGTH

logger = logging.getLogger(__name__)

_PATIENCE = 5  # times the processor time, for a busy machine
_SHARED_SECONDS = 20  # by the clock: about 100 ordinary files
_seconds_left = ContextVar("seconds_left", default=math.inf)


@contextmanager
def sharing_pdf_time() -> Iterator[None]:
    """Let the PDFs in this block take only so long together, since other mail waits for them."""
    token = _seconds_left.set(_SHARED_SECONDS)
    try:
        yield
    finally:
        if _seconds_left.get() <= 0:
            logger.warning("PDFs took too long together, so any later ones were not read")
        _seconds_left.reset(token)


def first_page_text(pdf: bytes) -> str:
    """Return nothing for a file that is damaged, locked, cut off or too costly."""
    if b"%PDF-" not in pdf[:1024] or b"%%EOF" not in pdf or _seconds_left.get() <= 0:
        return ""
    began = time.monotonic()
    command = [sys.executable, "-P", "-m", __name__]  # -P keeps the working folder's modules out
    try:
        done = subprocess.run(
            command,
            input=pdf,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            timeout=_PATIENCE * PDF_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        logger.warning("A PDF was not read (%s), so its message is judged on the rest", type(error).__name__)
        return ""
    finally:
        _seconds_left.set(_seconds_left.get() - (time.monotonic() - began))
    return "" if done.returncode else done.stdout.decode(errors="replace")


def _limit_this_process() -> None:
    if sys.platform != "win32":
        import resource

        limits = {
            resource.RLIMIT_CPU: PDF_SECONDS,
            resource.RLIMIT_AS: PDF_MEMORY << 20,
            resource.RLIMIT_CORE: 0,
        }
        for kind, limit in limits.items():
            with suppress(ValueError, OSError):  # it is lower already, or macOS refuses
                resource.setrlimit(kind, (limit, limit))


def _main() -> None:
    _limit_this_process()
    logging.disable()  # a damaged file can draw warnings without end
    # pypdf would load these if they were there, which takes longer than reading a page.
    sys.modules.update(dict.fromkeys(("PIL", "fontTools")))  # type: ignore[arg-type]
    from pypdf import PdfReader

    text = PdfReader(BytesIO(sys.stdin.buffer.read())).pages[0].extract_text()
    sys.stdout.buffer.write(" ".join(text.split())[:WORDS_LENGTH].encode(errors="replace"))


if __name__ == "__main__":
    _main()
