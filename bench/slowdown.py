"""How much a default recording slows a CPU-bound load and one that does nothing but switch.

The bare figure drifts, so each run beside a recorder is paired with a bare one, in turns of order.
Each run is long enough to hold a tick. The recorder may use any CPU, as it would for a user.
"""
import argparse
import math
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("COUNTERTOP_BUILD", Path(__file__).resolve().parents[1] / "build"))
LOADS = {
    "CPU-bound": ["awk", "BEGIN { for (i = 0; i < 3e7; i++) sum += i }"],
    "switch-heavy": ["perf", "bench", "sched", "pipe", "-l", "150000"],
}


def seconds(load: list[str], recorded: bool, folder: str) -> float:
    recorder = [str(BUILD / "collect"), "-q", "-o", f"{folder}/out.csv"]
    with subprocess.Popen(recorder if recorded else ["sleep", "1000"]) as beside:
        time.sleep(0.1)
        begun = time.perf_counter()
        subprocess.run(["taskset", "-c", str(max(os.sched_getaffinity(0))), *load], check=True,
                       stdout=subprocess.DEVNULL)
        taken = time.perf_counter() - begun
        beside.terminate()
    return taken


def median_interval(values: list[float]) -> tuple[float, float]:
    """The 95% confidence interval of the median, from order statistics."""
    ordered = sorted(values)
    outside = max(0, math.floor((len(ordered) - 1.96 * math.sqrt(len(ordered))) / 2) - 1)
    return ordered[outside], ordered[-1 - outside]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=30)
    pairs = parser.parse_args().pairs
    print(f"Slowdown beside a default recording: median of {pairs} pairs (95% interval)")
    with tempfile.TemporaryDirectory() as folder:
        for name, load in LOADS.items():
            slowdowns = []
            for pair in range(pairs):
                times = {recorded: seconds(load, recorded, folder)
                         for recorded in (pair % 2 == 0, pair % 2 == 1)}
                slowdowns.append(100 * (times[True] / times[False] - 1))
            low, high = median_interval(slowdowns)
            print(f"  {name:<16}{statistics.median(slowdowns):+5.1f}% ({low:+.1f} to {high:+.1f})"
                  f"   target: within the noise, {'met' if low <= 0 else 'MISSED'}")


if __name__ == "__main__":
    main()
