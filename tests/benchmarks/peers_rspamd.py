"""The CPU time that rspamd spends on a message. `peers` runs this, and gives the method.

rspamd looks things up by default, so this runs only in a network namespace with nothing but loopback:

unshare --net python -m tests.benchmarks.peers_rspamd LEARNED MEASURED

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

from hamkeep.api import Label
from tests.benchmarks.processes import cpu_seconds, wait_until_quiet
from tests.support.agent import wait_for
from tests.support.servers import HOST

PROGRAMS = ("rspamd", "redis-server", "unshare", "ip")
COMPILE_SECONDS = 60
_DNS_TIMEOUT = 1  # rspamd's default, in seconds
_SCANNER_PORT, _CONTROLLER_PORT = 11333, 11334
_SCANNER_READY = re.compile(rb"\(normal\).* full hyperscan database .* loaded")
# By default Bayes has no store, and is silent until it has learned 200 of each class.
_BAYES_SETTINGS = f'servers = "{HOST}";\nmin_learns = 1;\n'


@contextmanager
def daemon(*command):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def rspamd(scratch):
    """A new rspamd, once its scanner has loaded the compiled patterns."""
    (scratch / "local.d").mkdir()
    (scratch / "local.d/classifier-bayes.conf").write_text(_BAYES_SETTINGS)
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
    return [json.loads(post(_SCANNER_PORT, "checkv2", path)) for path in sorted(folder.glob("*/*"))]


def learn(folder):
    for label in Label:
        for path in sorted((folder / label).iterdir()):
            post(_CONTROLLER_PORT, f"learn{label}", path)


def measure(pids, warm_up, measured):
    scan(warm_up)
    before = sum(map(cpu_seconds, pids))
    results = scan(measured)
    spent = sum(map(cpu_seconds, pids)) - before
    if failed := [result["error"] for result in results if "error" in result]:
        sys.exit(f"rspamd did not scan {len(failed)} messages: {failed[0]}")
    return {
        "cpu": spent / len(results),
        "elapsed": sum(result["time_real"] for result in results) / len(results),
        "waited": sum(result["time_real"] >= _DNS_TIMEOUT for result in results),
        "bayes": sum(any(name.startswith("BAYES_") for name in result["symbols"]) for result in results),
    }


def main(learned, measured):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("rspamd could reach the network from here; run this under `unshare --net`")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    with (
        tempfile.TemporaryDirectory(prefix="hamkeep-rspamd-") as scratch,
        daemon("redis-server", "--bind", HOST, "--dir", scratch, "--save", "") as redis,
        rspamd(Path(scratch)) as process,
    ):
        learn(learned)
        print(json.dumps(measure((process.pid, redis.pid), learned, measured)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
