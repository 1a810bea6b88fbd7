"""A throw-away PostgreSQL cluster on loopback, and PgBouncer in front of it."""

import os
import shutil
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from tests.running import free_port
from tests.service.fits import eventually

# PostgreSQL refuses to run as root.
_USER = "nobody" if os.geteuid() == 0 else None


@dataclass
class Cluster:
    programs: Path
    folder: str
    port: int

    @property
    def url(self):
        return f"postgresql://logitd@127.0.0.1:{self.port}/postgres"

    def new_database(self):
        """The URL of an empty database."""
        name = f"db_{uuid.uuid4().hex}"
        execute(self.url, f"CREATE DATABASE {name}")
        return self.url.removesuffix("postgres") + name

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self.folder} -c fsync=off"
        self.run("pg_ctl", "start", "--wait", "--log", "log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "--wait", "--mode", "fast")

    @contextmanager
    def frozen(self):
        """Connections stay open, but nothing answers."""
        pid = Path(self.folder, "data", "postmaster.pid").read_text().split()[0]
        server = psutil.Process(int(pid))
        with ExitStack() as stack:
            server.suspend()
            stack.callback(server.resume)
            for process in server.children():
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
                    stack.callback(process.resume)
            yield

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", "data", *arguments]
        subprocess.run(command, user=_USER, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


def execute(url, script):
    """The rows that the script's first statement gives, if any."""
    import psycopg

    with psycopg.connect(url, autocommit=True, prepare_threshold=None) as connection:
        cursor = connection.execute(script)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def cluster():
    pytest.importorskip("psycopg", reason="the postgres extra is not installed")
    programs = _programs()
    with tempfile.TemporaryDirectory() as folder:
        if _USER:
            shutil.chown(folder, _USER)
        made = Cluster(programs, folder, free_port())
        made.run("initdb", "-U", "logitd", "--auth=trust", "--no-sync", "--no-locale", "-E", "UTF8")
        made.start()
        try:
            yield made
        finally:
            made.stop()


@contextmanager
def pgbouncer(url):
    """A URL for the same database, whose clients all share one connection, a transaction each."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("no PgBouncer: install it")
    behind, port = urlsplit(url), free_port()
    with tempfile.NamedTemporaryFile("w") as settings:
        os.fchmod(settings.fileno(), 0o644)
        settings.write(
            f"[databases]\n* = host=127.0.0.1 port={behind.port} user=logitd\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        settings.flush()
        pooled = url.replace(f":{behind.port}/", f":{port}/")
        ready = [_programs() / "pg_isready", "--quiet", "--dbname", pooled]
        with subprocess.Popen([program, "--quiet", settings.name], user=_USER) as process:
            try:
                eventually(lambda: subprocess.call(ready) == 0)
                yield pooled
            finally:
                process.kill()


def _programs():
    if given := os.environ.get("LOGITD_TEST_POSTGRES_BIN"):
        return Path(given).resolve()
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        pytest.skip("no PostgreSQL: install it, or set LOGITD_TEST_POSTGRES_BIN")
    return Path(found).resolve().parent
