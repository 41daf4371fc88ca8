"""The CPU time that rspamd spends on a message. `peers` runs this, and gives the method.

rspamd looks things up by default, so this runs only in a network namespace with nothing but loopback:

unshare --net python -m tests.benchmarks.peers_rspamd WARM_UP MEASURED

Each of the two folders holds `ham` and `spam`. It prints its figures as JSON.
"""

import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

from tests.benchmarks.processes import cpu_seconds, wait_until_quiet
from tests.support.agent import wait_for
from tests.support.servers import HOST

PROGRAMS = ("rspamd", "unshare", "ip")
COMPILE_SECONDS = 60
_DNS_TIMEOUT = 1  # rspamd's default, in seconds
SCANNER_PORT = 11333
_SCANNER_READY = re.compile(rb"\(normal\).* full hyperscan database .* loaded")


@contextmanager
def daemon(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def rspamd(scratch):
    """A new rspamd, once its scanner has loaded the compiled patterns."""
    log = scratch / "rspamd.log"
    folders = [f"--var={name}={scratch}" for name in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR")]
    with daemon("rspamd", "--no-fork", "--insecure", *folders) as process:
        time.sleep(COMPILE_SECONDS)
        wait_for(lambda: _SCANNER_READY.search(log.read_bytes()), seconds=120, poll=1)
        wait_until_quiet(process.pid)
        yield process


def post(port, command, path):
    connection = HTTPConnection(HOST, port, timeout=60)
    connection.request("POST", f"/{command}", path.read_bytes())
    with connection.getresponse() as response:
        return response.read()


def scan(folder):
    return [json.loads(post(SCANNER_PORT, "checkv2", path)) for path in sorted(folder.glob("*/*"))]


def measure(pid, warm_up, measured):
    scan(warm_up)
    before = cpu_seconds(pid)
    results = scan(measured)
    spent = cpu_seconds(pid) - before
    if failed := [result["error"] for result in results if "error" in result]:
        sys.exit(f"rspamd did not scan {len(failed)} messages: {failed[0]}")
    return {
        "cpu": spent / len(results),
        "elapsed": sum(result["time_real"] for result in results) / len(results),
        "waited": sum(result["time_real"] >= _DNS_TIMEOUT for result in results),
    }


def is_offline():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def start_loopback():
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


def main(warm_up, measured):
    if not is_offline():
        sys.exit("rspamd could reach the network from here; run this under `unshare --net`")
    start_loopback()
    with (
        tempfile.TemporaryDirectory(prefix="hamkeep-rspamd-") as scratch,
        rspamd(Path(scratch)) as process,
    ):
        print(json.dumps(measure(process.pid, warm_up, measured)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
