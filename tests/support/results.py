"""Running postprocess on made-up recordings, and reading its CSV files back."""
import random
import shutil
from pathlib import Path

import pandas

from support.programs import postprocess
from support.recording import write_recording

GAUGES = ("uptime_ns", "cpus", "used")
METRICS = """
[ipc]
formula = instructions / cycles
[rate]
unit = MB/s
formula = bytes / seconds / 1e6
[share]
formula = 100 * cycles / system(cycles)
[load]
formula = used / cpus
"""


def metric_file(folder, formulas):
    """Takes a file's text, or a dictionary from names to formulas."""
    if isinstance(formulas, dict):
        formulas = "".join(f"[{name}]\nformula = {text}\n" for name, text in formulas.items())
    path = Path(folder) / "test.metrics"
    path.write_text(formulas)
    return path


class Results:
    """One run's CSV files, in a folder of their own."""

    def __init__(self, folder, *arguments, metrics=METRICS, **options):
        self.folder = Path(folder) / "results"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        chosen = ["-m", metric_file(folder, metrics)] if metrics else []
        done = postprocess(*arguments, *chosen, "--formats=csv", "-o", self.folder / "out",
                           **options)
        self.stderr = done.stderr
        self.files = {path.name.removeprefix("out."): path.read_text()
                      for path in self.folder.iterdir()}

    def series(self, scope="sys"):
        return pandas.read_csv(self.folder / f"out.{scope}.csv", comment="#")

    def averages(self, scope="sys"):
        table = pandas.read_csv(self.folder / f"out.{scope}.average.csv", comment="#")
        return table.set_index(["id", "metrics"] if "id" in table else "metrics")

    def values(self, metric, scope="sys"):
        """A list, with None for an empty cell."""
        return [None if pandas.isna(value) else value for value in self.series(scope)[metric]]


def random_intervals(count, seed=1, holes=0.0):
    """Lists of rows as `collect` writes them: two CPUs, a disk that comes and goes, the system."""
    chance = random.Random(seed)

    def cell(low, high):
        return None if chance.random() < holes else chance.randrange(low, high)

    intervals, end_us = [], 0
    for _ in range(count):
        length_us = 10**6 + chance.randrange(-3000, 3000)
        end_us += length_us
        common = {"t": end_us / 1e6, "dt_ns": length_us * 1000}
        rows = [{**common, "scope": "cpu", "id": f"cpu{i}", "instructions": cell(10**6, 10**10),
                 "cycles": cell(10**6, 10**10)} for i in range(2)]
        if chance.random() < 0.7:
            rows.append({**common, "scope": "disk", "id": "disk #1, \"fast\"",
                         "bytes": cell(0, 10**9)})
        rows.append({**common, "uptime_ns": 10**12 + end_us * 1000, "cpus": chance.choice([2, 4]),
                     "used": cell(0, 10**6), "instructions": cell(10**6, 10**10),
                     "cycles": cell(10**6, 10**10), "bytes": cell(0, 10**9)})
        intervals.append(rows)
    return intervals


def write_intervals(path, intervals, host="web-1", boot="b1", metadata=(), **options):
    return write_recording(path, [row for rows in intervals for row in rows],
                           gauges=[name for name in GAUGES if name in intervals[0][-1]],
                           metadata=[f"host,{host}", f"boot_id,{boot}", *metadata], **options)
