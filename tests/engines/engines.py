"""Each engine, started on its own copy of some tables. Nothing listens beyond loopback."""

import csv
import os
import sqlite3
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from data import NULL, Tables, definition, quoted, write_csv

Result = tuple[list[str], list[Sequence[object]]]
# No result may depend on the session's zone, so it is one that changes its clocks.
ZONE = "America/New_York"


@dataclass
class Engine:
    """A dialect, and what runs a query in it."""

    dialect: str
    query: Callable[[str], Result]


def fetch(cursor: Any) -> Result:
    """The result of a DB-API cursor."""
    return [column[0] for column in cursor.description], cursor.fetchall()


@contextmanager
def sqlite(tables: Tables) -> Iterator[Engine]:
    """Python's own SQLite."""
    connection = sqlite3.connect(":memory:")
    for name, table in tables.items():
        connection.execute(definition(name, table))
        marks = ", ".join("?" for _ in table.columns)
        connection.executemany(
            f"INSERT INTO {quoted(name)} VALUES ({marks})", table.rows
        )
    yield Engine("sqlite", lambda query: fetch(connection.execute(query)))


@contextmanager
def duckdb(tables: Tables) -> Iterator[Engine]:
    """DuckDB, in this process."""
    from duckdb import connect

    with connect(config={"autoinstall_known_extensions": False}) as connection:
        with tempfile.TemporaryDirectory() as folder:
            for name, table in tables.items():
                write_csv(table, file := Path(folder, "rows.csv"))
                connection.execute(definition(name, table))
                layout = f"AUTO_DETECT false, HEADER false, NULL '{NULL}'"
                connection.execute(f"COPY {quoted(name)} FROM '{file}' ({layout})")
        yield Engine("duckdb", lambda query: fetch(connection.execute(query)))


def postgres_folder() -> Path | None:
    """Where Debian keeps the server's programs."""
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((program.parent for program in found), default=None)


@contextmanager
def postgres(tables: Tables) -> Iterator[Engine]:
    """A new cluster on a socket in a scratch folder. It refuses to run as root."""
    programs, user = postgres_folder(), "nobody" if os.geteuid() == 0 else None
    assert programs
    with tempfile.TemporaryDirectory() as folder:
        if user:
            subprocess.run(["chown", user, folder], check=True)

        def run(program: str, *arguments: str, script: str = "") -> str:
            done = subprocess.run(
                [programs / program, *arguments],
                input=script,
                capture_output=True,
                encoding="utf-8",
                cwd=folder,
                user=user,
                env={"PGCLIENTENCODING": "UTF8"},
                check=False,
            )
            if done.returncode:
                raise RuntimeError(f"{program}: {done.stderr[:2000]}")
            return done.stdout

        def psql(script: str) -> str:
            flags = ["-XqU", "test", "--csv", f"-Pnull={NULL}", "-vON_ERROR_STOP=1"]
            return run("psql", *flags, "-h", folder, "postgres", script=script)

        def query(text: str) -> Result:
            header, *rows = csv.reader(psql(text).splitlines(keepends=True))
            return header, [[None if it == NULL else it for it in row] for row in rows]

        run("initdb", "-NU", "test", "-Atrust", "-EUTF8", "--locale=C", "data")
        settings = f"-k {folder} -c listen_addresses= -c jit=off -c timezone={ZONE}"
        run("pg_ctl", "start", "-wD", "data", "-l", "log", "-o", settings)
        try:
            for name, table in tables.items():
                write_csv(table, file := Path(folder, "rows.csv"))
                file.chmod(0o644)
                copy = f"COPY {quoted(name)} FROM '{file}' (FORMAT csv, NULL '{NULL}')"
                psql(f"{definition(name, table)}; {copy}; ANALYZE {quoted(name)}")
            yield Engine("postgres", query)
        finally:
            run("pg_ctl", "stop", "-D", "data", "-m", "immediate")


@contextmanager
def spark_session(folder: str, megabytes: int = 1024) -> Iterator[Any]:
    """A driver and two executor processes."""
    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "localhost"}
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_SCALA_VERSION": "2.13"}
    from pyspark.find_spark_home import _find_spark_home
    from pyspark.sql import SparkSession

    os.environ["SPARK_HOME"] = _find_spark_home()
    # The runs are too short for the second compiler to pay.
    java = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.master": f"local-cluster[2,1,{megabytes}]",
        "spark.executor.memory": f"{megabytes}m",
        "spark.driver.memory": "2g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": java,
        "spark.executor.extraJavaOptions": java,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.local.dir": folder,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
        "spark.sql.warehouse.dir": folder,
        "spark.sql.session.timeZone": ZONE,
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.adaptive.enabled": "false",
    }
    session = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    try:
        yield session
        processes = session.sparkContext._jsc.sc().getExecutorMemoryStatus().size()
        assert processes == 3, "the driver must have two executors"
    finally:
        session.stop()


@contextmanager
def spark(tables: Tables) -> Iterator[Engine]:
    """Spark, on Parquet files."""
    with tempfile.TemporaryDirectory() as folder, spark_session(folder) as session:
        with duckdb(tables) as writer:
            for number, name in enumerate(tables):
                file = f"{folder}/{number}.parquet"
                writer.query(f"COPY {quoted(name)} TO '{file}'")
                session.read.parquet(file).createOrReplaceTempView(name)

        def query(text: str) -> Result:
            frame = session.sql(text)
            return frame.columns, frame.collect()

        yield Engine("spark", query)


ENGINES: dict[str, Callable[[Tables], AbstractContextManager[Engine]]] = {
    "sqlite": sqlite,
    "postgres": postgres,
    "duckdb": duckdb,
    "spark": spark,
}
