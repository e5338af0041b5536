"""What the comparisons with the original StarSpace program share.

`STARSPACE_ORIGINAL` must name its executable.
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import ROOT


@dataclass
class Run:
    """A finished process."""

    seconds: float
    megabytes: float
    # Each line that it printed, with the time at which it did.
    lines: list[tuple[float, str]]

    def when(self, text: str) -> float:
        """The time of the first line that holds `text`."""
        return next(seconds for seconds, line in self.lines if text in line)


def run(*command: object) -> Run:
    """Runs a program, and measures its time and its peak memory."""
    with tempfile.NamedTemporaryFile("r") as peak:
        words = ["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)]
        start = time.perf_counter()
        with subprocess.Popen(
            words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as process:
            assert process.stdout
            lines = [(time.perf_counter() - start, line) for line in process.stdout]
        seconds = time.perf_counter() - start
        if process.returncode:
            sys.exit(f"{command} failed: {lines[-3:]}")
        return Run(seconds, int(peak.read()) / 1024, lines)


def programs() -> tuple[Path, Path]:
    """Our program, which is built unless `STARSPACE_OURS` names it, and the original."""
    original = os.environ.get("STARSPACE_ORIGINAL")
    if not original:
        sys.exit("set STARSPACE_ORIGINAL to the executable of the original StarSpace")
    ours = os.environ.get("STARSPACE_OURS")
    if not ours:
        build = ["cargo", "build", "--release", "-p", "starspace-rs", "-F", "cli"]
        subprocess.run(build, cwd=ROOT, check=True)
    return Path(ours or ROOT / "target/release/starspace"), Path(original)


def evaluate(program: Path, model: Path, test: Path, *flags: object) -> list[float]:
    """Hits at 1, 10, 20 and 50, the mean rank and the number of examples."""
    files = ["-model", model, "-testFile", test]
    lines = run(program, "test", *files, "-thread", 1, *flags).lines
    figures = next(line for _, line in lines if line.startswith("hit@1:"))
    return [float(figure) for figure in re.findall(r": (\S+)", figures)]
