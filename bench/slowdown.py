"""How much a recording slows a CPU-bound load and one that does nothing but switch.

The bare figure drifts, so each run beside a recorder is paired with a bare one, in turns of order.
Each run is long enough to hold a tick. The recorder may use any CPU, as it would for a user.
"""
import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BUILD = Path(os.environ.get("COUNTERTOP_BUILD", Path(__file__).resolve().parents[1] / "build"))
CPU_BOUND = ["awk", "BEGIN { for (i = 0; i < 3e7; i++) sum += i }"]
SWITCH_HEAVY = ["perf", "bench", "sched", "pipe", "-l", "150000"]
# Only the default recording has a target. The others have the kernel count an event at each switch.
CASES = [("CPU-bound", CPU_BOUND, ""), ("switch-heavy", SWITCH_HEAVY, ""),
         ("switch-heavy", SWITCH_HEAVY, "--cpu"), ("switch-heavy", SWITCH_HEAVY, "--pid")]


def seconds(load: list[str], flag: str | None, folder: str) -> float:
    """`flag` is None for a bare run. With --pid, the load is a child of the process followed."""
    recorder = [str(BUILD / "collect"), "-q", "-o", f"{folder}/out.csv", *(flag or "").split()]
    recorder += [str(os.getpid())] if flag == "--pid" else []
    with subprocess.Popen(["sleep", "1000"] if flag is None else recorder) as beside:
        time.sleep(0.1)
        begun = time.perf_counter()
        subprocess.run(["taskset", "-c", str(max(os.sched_getaffinity(0))), *load], check=True,
                       stdout=subprocess.DEVNULL)
        taken = time.perf_counter() - begun
        if beside.poll() is not None:
            sys.exit("the recorder ended before the load did")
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
    print(f"Slowdown beside a recording: median of {pairs} pairs (95% interval)")
    with tempfile.TemporaryDirectory() as folder:
        for name, load, flag in CASES:
            slowdowns = []
            for pair in range(pairs):
                times = {recorded: seconds(load, flag if recorded else None, folder)
                         for recorded in (pair % 2 == 0, pair % 2 == 1)}
                slowdowns.append(100 * (times[True] / times[False] - 1))
            low, high = median_interval(slowdowns)
            verdict = f"target: within the noise, {'met' if low <= 0 else 'MISSED'}"
            print(f"  {name:<14}{flag or 'default':<9}{statistics.median(slowdowns):+6.1f}% "
                  f"({low:+.1f} to {high:+.1f})   {'' if flag else verdict}")


if __name__ == "__main__":
    main()
