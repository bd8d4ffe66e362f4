"""A pinned load for the scheduler's tests: sched_load.py NAME CPU [BUSY_MS PERIOD_MS].

It prints a line once PELT has forgotten its start, and runs until it is killed.
"""
import contextlib
import os
import sys
import time
from pathlib import Path

SETTLING_SECONDS = 0.3
LONGEST_SECONDS = 60  # should the test die first


def take_precedence():
    """Where the kernel groups tasks by session, a nice value counts only inside the group."""
    os.setsid()
    os.nice(-20)
    with contextlib.suppress(OSError):
        Path("/proc/self/autogroup").write_text("-20")


def main(name, cpu, busy_ms=1, period_ms=None):
    Path("/proc/self/comm").write_text(name)
    os.sched_setaffinity(0, {int(cpu)})
    take_precedence()
    began, worked = time.monotonic(), time.thread_time()
    announced = False
    for turn in range(1, sys.maxsize):
        # Both are counted from the start, so that the cost of sleeping is part of the busy time.
        while time.thread_time() < worked + turn * int(busy_ms) / 1000:
            pass
        if period_ms:
            time.sleep(max(began + turn * int(period_ms) / 1000 - time.monotonic(), 0))
        if not announced and time.monotonic() > began + SETTLING_SECONDS:
            print(flush=True)
            announced = True
        if time.monotonic() > began + LONGEST_SECONDS:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
