"""Usage: cluster.py COMMAND... Runs the command beside a throwaway PostgreSQL cluster.

PARTWISE_TEST_POSTGRES holds its URL, and PARTWISE_TEST_ROOT_CERTIFICATE the file that vouches for
its TLS certificate. Exits with 77 if PostgreSQL is not installed.
"""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

NOT_INSTALLED = 77
OWNER = "partwise"
# SCRAM takes a debug build a tenth of a second, so only the roles that tests create use it.
ACCESS = f"""host all {OWNER} 127.0.0.1/32 password
host all all 127.0.0.1/32 scram-sha-256
"""


@dataclass(frozen=True)
class Cluster:
    url: str
    root_certificate: Path
    psql: Path


def programs() -> Path | None:
    """The folder of the server's programs. Debian keeps it out of the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return Path(found).resolve().parent if found else None


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def throwaway() -> Iterator[Cluster]:
    """A new cluster on a free loopback port, which is stopped and deleted afterwards."""
    binaries = programs()
    if binaries is None:
        raise RuntimeError("PostgreSQL is not installed; on Debian: apt-get install postgresql")
    # These could lead a client to the user's own server.
    for name in [name for name in os.environ if name.startswith("PG")]:
        del os.environ[name]
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="partwise-postgres-") as name:
        folder, password, port = Path(name), secrets.token_hex(12), free_port()

        def run(program: str | Path, arguments: str) -> None:
            done = subprocess.run(
                [program, *arguments.split()],
                cwd=folder,
                user=user,
                capture_output=True,
                text=True,
            )
            if done.returncode:
                log = "".join(file.read_text() for file in folder.glob("log"))
                raise RuntimeError(f"{program} failed:\n{done.stderr}{log}")

        if user:
            shutil.chown(folder, user)
        (folder / "password").write_text(password)
        (folder / "password").chmod(0o644)
        run(binaries / "initdb", f"data -U {OWNER} --pwfile password -E UTF8 --locale C --no-sync")
        certify = "req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1"
        run("openssl", f"{certify} -subj /CN=root -keyout root.key -out root.crt")
        run(
            "openssl",
            f"{certify} -subj /CN=server -keyout data/server.key -out data/server.crt "
            "-CA root.crt -CAkey root.key -addext subjectAltName=IP:127.0.0.1 "
            "-addext basicConstraints=CA:FALSE",
        )
        (folder / "data/pg_hba.conf").write_text(ACCESS)
        (folder / "data/postgresql.auto.conf").write_text(
            f"listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\n"
            "ssl = on\nfsync = off\nwal_level = minimal\nmax_wal_senders = 0\n"
        )
        run(binaries / "pg_ctl", "start -D data -l log")
        try:
            url = f"postgres://{OWNER}:{password}@127.0.0.1:{port}/postgres"
            yield Cluster(url, folder / "root.crt", binaries / "psql")
        finally:
            run(binaries / "pg_ctl", "stop -D data -m immediate")


def main() -> int:
    if programs() is None:
        return NOT_INSTALLED
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    with throwaway() as cluster:
        environment = os.environ | {
            "PARTWISE_TEST_POSTGRES": cluster.url,
            "PARTWISE_TEST_ROOT_CERTIFICATE": str(cluster.root_certificate),
        }
        return subprocess.call(sys.argv[1:], env=environment)


if __name__ == "__main__":
    sys.exit(main())
