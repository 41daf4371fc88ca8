"""A throwaway nginx on loopback that ends https, for root or an ordinary user."""

import os
import shutil
import socket
from contextlib import contextmanager

from tests.support.agent import running, wait_for
from tests.support.servers import HOST, scratch_directory

_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def https_proxy(port, locations, certified_by):
    """It serves these `location` blocks, with the certificate of a test server."""
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "The tests of the page need nginx: run `make servers`"
    with scratch_directory() as folder:
        # One process, so that no worker outlives the test.
        (folder / "nginx.conf").write_text(
            f"""daemon off; master_process off; pid {folder}/pid; events {{}}
            http {{
                access_log off;
                {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in _TEMPORARY)}
                server {{
                    listen {HOST}:{port} ssl;
                    ssl_certificate {certified_by.ca_file};
                    ssl_certificate_key {certified_by.directory}/key.pem;
                    {locations}
                }}
            }}"""
        )
        with running([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as nginx:
            wait_for(lambda: _is_listening(nginx.process, port))
            yield


def _is_listening(process, port):
    assert process.poll() is None, "nginx did not start"
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
