"""A real PostgreSQL server of our own, on a socket in a temporary folder."""

import itertools
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg


class PostgresServer:
    def __init__(self):
        # A socket's path must be short, and the server refuses to run as root.
        self._folder = Path(tempfile.mkdtemp(prefix="postgres-", dir="/tmp"))
        self._user = pwd.getpwnam("nobody").pw_uid if os.geteuid() == 0 else None
        self._names = (f"store{number}" for number in itertools.count())

    def __enter__(self):
        if self._user:
            os.chown(self._folder, self._user, -1)
        self._run("initdb", "--no-sync", "--no-locale", "-EUTF8", "-Atrust", "-Uadmin")
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        if not self._running:
            options = f"-k {self._folder} -c listen_addresses=''"
            self._run("pg_ctl", "start", "--wait", "--log=log", "-o", options)

    def stop(self):
        """As abruptly as a crash, so the next start recovers from the log."""
        if self._running:
            self._run("pg_ctl", "stop", "--wait", "--mode=immediate")

    def new_database(self):
        """The URL of an empty database, for a role that owns it and has no other right."""
        name = next(self._names)
        query(self.url("postgres"), f"CREATE ROLE {name} LOGIN")
        query(self.url("postgres"), f"CREATE DATABASE {name} OWNER {name}")
        return self.url(name, name)

    def url(self, database, role="admin"):
        return f"postgresql://{role}@/{database}?host={self._folder}"

    @property
    def _running(self):
        return (self._folder / "data" / "postmaster.pid").exists()

    def _run(self, program, *arguments):
        done = subprocess.run(
            [Path(shutil.which(program)).resolve(), "--pgdata=data", *arguments],
            cwd=self._folder,
            user=self._user,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr


def query(url, sql, *values):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else []
