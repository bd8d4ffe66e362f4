"""Running postprocess on other tools' files, and reading what comes of it."""
import csv

from support.programs import postprocess
from support.recording import Recording

TWO_CPUS = """\
# started on Fri Dec 25 11:34:21 2026

     1.000000001,CPU0,10.50,msec,cpu-clock,1000,100.00,1.0,CPUs utilized
     1.000000001,CPU1,20.25,msec,cpu-clock,1000,100.00,1.0,CPUs utilized
     1.000000001,CPU0,1200000000,,cpu/event=1,umask=2/,250,25.00,,
     1.000000001,CPU1,<not counted>,,cpu/event=1,umask=2/,0,100.00,,
     3.000000001,CPU0,1.00,msec,cpu-clock,1000,100.00,1.0,CPUs utilized
     3.000000001,CPU1,2.00,msec,cpu-clock,1000,100.00,1.0,CPUs utilized
     3.000000001,CPU0,7,,cpu/event=1,umask=2/,250,25.00,,
     3.000000001,CPU1,8,,cpu/event=1,umask=2/,250,25.00,,
"""


def read_in(path, folder):
    """The file as one of our recordings, with postprocess's messages as `warnings`."""
    merged = folder / "merged.csv"
    done = postprocess(path, "-q", "--merge-to", merged)
    recording = Recording(merged)
    recording.warnings = done.stderr
    return recording


def read_text_in(text, folder):
    (folder / "perf.txt").write_text(text)
    return read_in(folder / "perf.txt", folder)


def table(path):
    with open(path, newline="") as file:
        return list(csv.reader(file))


def averages(path, statistic="avg"):
    """A statistic by metric, or by (id, metric) where there are ids. Empty cells are None."""
    with open(path, newline="") as file:
        return {(row["id"], row["metrics"]) if "id" in row else row["metrics"]:
                float(row[statistic]) if row[statistic] else None for row in csv.DictReader(file)}
