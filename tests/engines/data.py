"""Tables for the engines: generated, or read from a task's dump."""

import csv
import json
import random
import sqlite3
import subprocess
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NULL = "<null>"
TYPES = {"integer": "BIGINT", "number": "DOUBLE PRECISION", "boolean": "BOOLEAN"}
TYPES |= {"date": "TIMESTAMP", "category": "TEXT", "text": "TEXT"}

TASK = """
database = "data.sql"
target = "cases.label"
time = ["cases.at", "orders.at"]
types = { "lines.note" = "text" }
links = [
  "cases.person -> people.id", "orders.buyer -> people.id", "lines.order -> orders.id",
]
"""
CHANNELS = ["'; DROP TABLE x; --", "back\\slash ${user}", "", 'é"`%']
NOTES = ["Red fox", "red, RED wine", "İstanbul ΟΔΟΣ", "", "Émile's 2½"]


@dataclass
class Table:
    """Each column's SQL type, and the rows."""

    columns: dict[str, str]
    rows: Sequence[Sequence[object]]


Tables = dict[str, Table]


def propstar(*arguments: object) -> str:
    """What the command line prints."""
    command = [str(part) for part in [ROOT / "target/debug/propstar", *arguments]]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[1:6]}: {done.stderr.decode()}")
    return done.stdout.decode()


def quoted(name: str) -> str:
    """A name in standard SQL."""
    return '"' + name.replace('"', '""') + '"'


def definition(name: str, table: Table) -> str:
    """Its CREATE TABLE."""
    columns = (f"{quoted(column)} {kind}" for column, kind in table.columns.items())
    return f"CREATE TABLE {quoted(name)} ({', '.join(columns)})"


def write_csv(table: Table, path: Path) -> None:
    """The rows, with no header."""
    with path.open("w", newline="", encoding="utf-8") as file:
        rows = ([NULL if cell is None else cell for cell in row] for row in table.rows)
        csv.writer(file, lineterminator="\n").writerows(rows)


def write_dump(tables: Tables, path: Path) -> None:
    """A script that propstar reads. Each `id` is a primary key."""

    def literal(cell: object) -> str:
        return "NULL" if cell is None else "'" + str(cell).replace("'", "''") + "'"

    lines = ["PRAGMA foreign_keys=OFF;"]
    for name, table in tables.items():
        keyed = definition(name, table).replace(
            '"id" BIGINT', '"id" BIGINT PRIMARY KEY'
        )
        lines.append(f"{keyed};")
        values = (", ".join(map(literal, row)) for row in table.rows)
        lines += [f"INSERT INTO {quoted(name)} VALUES ({row});" for row in values]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_task(folder: Path) -> Path:
    """A task with NULLs, orphans, empty groups, tied times and 64-bit keys."""
    draw = random.Random(1)

    def maybe(value: object) -> object:
        return value if draw.random() < 0.9 else None

    def moment() -> str:
        # These days include a change of the clocks in the engines' time zone.
        offset = timedelta(
            days=draw.randrange(20), microseconds=draw.choice([0, 999_999])
        )
        return str(datetime.fromisoformat("2024-03-01 02:30:00") + offset)

    def person() -> object:
        return maybe(2**60 + draw.randrange(22))

    def size() -> object:
        return maybe(draw.randrange(4000) / 8 + draw.random())

    whole, number, date, text = "BIGINT", "DOUBLE PRECISION", "TIMESTAMP", "TEXT"
    people = [[2**60 + i, maybe(draw.randrange(5))] for i in range(20)]
    cases = [[i, person(), moment(), draw.choice(["no", "it's"])] for i in range(60)]
    orders = [
        [i, person(), maybe(moment()), size(), maybe(draw.choice(CHANNELS))]
        for i in range(150)
    ]
    lines = [
        [maybe(draw.randrange(160)), size(), maybe(draw.choice(NOTES))]
        for _ in range(300)
    ]
    order_columns = {
        "id": whole,
        "buyer": whole,
        "at": date,
        "a`b": number,
        "it's": text,
    }
    tables = {
        "people": Table({"id": whole, 'se"lect': whole}, people),
        "cases": Table(
            {"id": whole, "person": whole, "at": date, "label": text}, cases
        ),
        "orders": Table(order_columns, orders),
        "lines": Table({"order": whole, "größe": number, "note": text}, lines),
    }
    write_dump(tables, folder / "data.sql")
    (folder / "task.toml").write_text(TASK)
    return folder / "task.toml"


def load(task: Path) -> tuple[Tables, Table]:
    """All the tables of a task's dump, and the target's. SQLite runs its INSERTs."""
    settings = tomllib.loads(task.read_text())
    connection, tables = sqlite3.connect(":memory:"), {}
    for table in json.loads(propstar("schema", task, "--json"))["tables"]:
        columns = {it["name"]: TYPES[it["type"]] for it in table["columns"]}
        tables[table["name"]] = Table(columns, [])
        connection.execute(definition(table["name"], tables[table["name"]]))
    statement = ""
    with (task.parent / settings["database"]).open(encoding="utf-8") as dump:
        for line in dump:
            if statement or line.startswith("INSERT"):
                statement += line
                if sqlite3.complete_statement(statement):
                    connection.execute(statement)
                    statement = ""
    for name, table in tables.items():
        table.rows = connection.execute(f"SELECT * FROM {quoted(name)}").fetchall()
    return tables, tables[settings["target"].split(".")[0]]
