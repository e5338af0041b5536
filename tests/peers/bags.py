"""The embedding trainer beside fastText: `python tests/peers/bags.py [DIMENSION LABELS]`.

Each side is timed over a whole fit of five epochs: ours from a matrix, fastText from its text
file. fastText's time to build its dictionary and table is measured apart and taken off.
"""

import sys
import tempfile
import time
from collections.abc import Iterator

import fasttext
from harness import build_bench, print_table, run_bench

EXAMPLES = 100_000
EPOCHS = 5


def peer(folder: str, dimension: int, threads: int) -> tuple[float, float]:
    """fastText's examples a second, and its accuracy."""
    seconds = []
    for epochs in (0, EPOCHS):
        start = time.perf_counter()
        model = fasttext.train_supervised(
            f"{folder}/train.txt",
            dim=dimension,
            epoch=epochs,
            thread=threads,
            verbose=0,
        )
        seconds.append(time.perf_counter() - start)
    accuracy = model.test(f"{folder}/test.txt")[1]
    return EXAMPLES * EPOCHS / (seconds[1] - seconds[0]), accuracy


def rows(dimension: int, labels: int) -> Iterator[list[object]]:
    """One row for each of our losses and numbers of threads."""
    with tempfile.TemporaryDirectory() as folder:
        ours = run_bench(build_bench("starspace-rs", "bags"), dimension, labels, folder)
        peers = {threads: peer(folder, dimension, threads) for threads in (1, 2)}
    for name, threads, rate, accuracy in ours:
        peer_rate, peer_accuracy = peers[int(threads)]
        speeds = [f"{int(rate):,}", f"{peer_rate:,.0f}", f"{int(rate) / peer_rate:.1f}"]
        yield [
            dimension,
            labels,
            name,
            threads,
            *speeds,
            accuracy,
            f"{peer_accuracy:.4f}",
        ]


def main() -> None:
    """Prints the table."""
    cases = [(32, 2), (100, 2), (32, 100), (100, 100)]
    if len(sys.argv) > 1:
        cases = [(int(sys.argv[1]), int(sys.argv[2]))]
    header = [
        "dimension",
        "labels",
        "loss",
        "threads",
        "examples/s",
        "fastText",
        "ratio",
    ]
    header += ["accuracy", "fastText's"]
    print_table(header, (row for case in cases for row in rows(*case)))


if __name__ == "__main__":
    main()
