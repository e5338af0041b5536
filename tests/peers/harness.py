"""What the benchmarks against peers share."""

import json
import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def build_bench(package: str, name: str, features: str = "") -> Path:
    """Builds one Cargo benchmark and returns its executable."""
    command = ["cargo", "bench", "--no-run", "--message-format=json"]
    command += ["-p", package, "--bench", name, "--features", features]
    built = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE)
    messages = map(json.loads, built.stdout.splitlines())
    return next(
        Path(message["executable"])
        for message in messages
        if message.get("executable") and message["target"]["name"] == name
    )


def run_bench(executable: Path, *arguments: object) -> list[list[str]]:
    """Runs a benchmark and returns the tab-separated fields of each line it prints."""
    command = [str(executable), *map(str, arguments)]
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True)
    return [line.split("\t") for line in done.stdout.splitlines()]


def build_cli() -> Path:
    """Builds the `propstar` command, unless `PROPSTAR_BIN` names one."""
    if given := os.environ.get("PROPSTAR_BIN"):
        return Path(given)
    command = ["cargo", "build", "--release", "-p", "propstar-cli"]
    subprocess.run(command, cwd=ROOT, check=True)
    return ROOT / "target" / "release" / "propstar"


def run_cli(executable: Path, *arguments: object) -> str:
    """Runs the command and returns its output, without its notices."""
    command = [str(executable), *map(str, arguments)]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def task_file(name: str) -> Path:
    """A task of the public data, whose folder `PROPSTAR_DATA` names."""
    return Path(os.environ["PROPSTAR_DATA"]) / "tasks" / name / "task.toml"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
