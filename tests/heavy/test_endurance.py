"""Sudden death, and a long life. TICKS=1000000 makes the life longer."""
import concurrent.futures
import csv
import os
import random
import signal
import subprocess
import time
from pathlib import Path

from support.programs import COLLECT, postprocess, wait_until
from support.recording import Recording


def kill_at_random(folder, seed):
    chance = random.Random(seed)
    folder.mkdir()
    output = folder / "perfstat.csv"

    def finished():
        return output.read_bytes().count(b",system,,") if output.exists() else 0

    with subprocess.Popen([COLLECT, "-q", "-i", "0.01", "--cpu", "-o", output]) as process:
        wait_until(lambda: finished() >= 2)
        time.sleep(chance.uniform(0, 0.03))
        seen = finished()
        process.kill()
    assert len(Recording(output).select()) >= seen, seed
    # A kill seldom lands inside the one write, so half the files are torn as it would tear them.
    if seed % 2:
        os.truncate(output, output.stat().st_size - chance.randrange(1, 1500))
    whole = Recording(output).series("time")
    postprocess("--formats", "csv", cwd=folder)
    for scope, rows_each in [("sys", 1), ("cpu", os.sysconf("SC_NPROCESSORS_ONLN"))]:
        shown = [row["time"] for row in csv.DictReader(open(folder / f"metric_out.{scope}.csv"))]
        assert shown == [time for time in whole for _ in range(rows_each)], seed


def test_200_kills_lose_no_finished_interval_and_show_no_half_one(tmp_path):
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda seed: kill_at_random(tmp_path / str(seed), seed), range(200)))


def test_many_ticks_leave_memory_and_descriptors_flat():
    with subprocess.Popen([COLLECT, "-q", "-i", "1h", "--cpu", "-o", "-"],
                          stdout=subprocess.PIPE) as process:
        def read_to(text):
            assert any(text in line for line in process.stdout)

        def use_after(ticks):
            for _ in range(ticks):
                process.send_signal(signal.SIGUSR1)
                read_to(b",system,,")
            status = Path(f"/proc/{process.pid}/status").read_text()
            return (int(status.split("RssAnon:")[1].split()[0]),
                    len(os.listdir(f"/proc/{process.pid}/fd")))

        try:
            read_to(b"time,dt_ns,")
            (early_kib, early_files) = use_after(5000)
            (late_kib, late_files) = use_after(int(os.environ.get("TICKS", 30000)))
        finally:
            process.kill()
    print(f"{early_kib} to {late_kib} KiB, {early_files} to {late_files} descriptors")
    # The busiest processes change, and a leak of one allocation a tick would be 900 KiB.
    assert late_kib <= early_kib + 128 and late_files <= early_files + 16
