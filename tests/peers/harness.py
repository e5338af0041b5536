"""What the benchmarks against peers share."""

import json
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def build_bench(package: str, name: str) -> Path:
    """Builds one Cargo benchmark and returns its executable."""
    command = ["cargo", "bench", "--no-run", "--message-format=json"]
    command += ["-p", package, "--bench", name]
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


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, each row as soon as it is known."""
    print("| " + " | ".join(header) + " |")
    print("|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
