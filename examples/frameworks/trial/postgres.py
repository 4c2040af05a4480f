"""A PostgreSQL server of the trial's own, on loopback."""

import glob
import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def database() -> Iterator[dict[str, str]]:
    """Yields the variables with which libpq reaches a new database that has the worker's tables."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    user = "postgres" if os.geteuid() == 0 else None  # The server will not run as root.
    path = os.pathsep.join([*glob.glob("/usr/lib/postgresql/*/bin"), os.environ["PATH"]])  # Debian keeps it off PATH.
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def pg_ctl(*arguments: str) -> None:
            subprocess.run(["pg_ctl", "-s", "-D", "data", *arguments], cwd=folder, user=user, env={"PATH": path}, check=True)

        pg_ctl("init", "-o", "-U trial -A trust --no-sync")
        pg_ctl("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder}")
        try:
            variables = {"PGHOST": "127.0.0.1", "PGPORT": port, "PGUSER": "trial", "PGDATABASE": "postgres"}
            psql(variables, "-f", "postgres/schema.sql")
            yield variables
        finally:
            pg_ctl("stop", "-m", "immediate")


def psql(variables: dict[str, str], *arguments: str) -> str:
    return subprocess.check_output(["psql", "-XAt", *arguments], env={"PATH": os.environ["PATH"], **variables}, text=True)
