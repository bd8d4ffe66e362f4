"""The CPU time that one host-day of segments costs postprocess, DuckDB and, if asked, Spark.
The day is one real minute of this machine, recorded faster than life and repeated."""
import argparse
import csv
import datetime
import math
import os
import re
import resource
import statistics
import subprocess
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("COUNTERTOP_BUILD", PROJECT / "build"))
MIDNIGHT = datetime.datetime(2026, 3, 1)
SECONDS_PER_DAY = 86400
RUNS = 3
CHOICES: dict[str, list[str]] = {"all metrics": [], "one metric": ["--metrics", "cpu_utilization"]}


def output(*command: object, **variables: str) -> str:
    return subprocess.run([str(word) for word in command], check=True, text=True,
                          stdout=subprocess.PIPE, env={**os.environ, **variables}).stdout


def cpu_seconds(*command: object, **variables: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output(*command, **variables)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def record_minute() -> tuple[str, list[list[str]]]:
    """The header, and each interval's rows from their scope on."""
    lines = output(BUILD / "collect", "-q", "-o", "-", "-i", "0.1", "-t", "6").splitlines(True)
    first_row = next(i for i, line in enumerate(lines) if line[0].isdigit())
    intervals: dict[str, list[str]] = {}
    for line in lines[first_row:]:
        if line[0].isdigit():
            time, _, rest = line.split(",", 2)
            intervals.setdefault(time, []).append(rest)
    header = re.sub("# interval_ns,.*", "# interval_ns,1000000000", "".join(lines[:first_row]))
    # With a boot id, the repeated uptimes would be taken for one moment recorded many times.
    return re.sub("# boot_id,.*\n", "", header), list(intervals.values())


def stamp(second: float, form: str = "%Y-%m-%dT%H:%M:%S.%fZ") -> str:
    return (MIDNIGHT + datetime.timedelta(seconds=second)).strftime(form)


def write_day(bucket: Path, length: int, header: str, intervals: list[list[str]]) -> None:
    folder = bucket / f"date=2026-03-01/host=h/layout={0:016x}"
    folder.mkdir(parents=True)
    for start in range(0, SECONDS_PER_DAY, length):
        ends = [second + 0.5 for second in range(start, start + length)]
        rows = [f"{time},1000000000,{row}" for i, time in enumerate(map(stamp, ends))
                for row in intervals[i % len(intervals)]]
        name = "_".join(stamp(second, "%Y%m%dT%H%M%S.%fZ") for second in (start, ends[-1]))
        (folder / f"{name}_{0:016x}.csv").write_text(
            re.sub("(?m)^# start,.*", f"# start,{stamp(start)}", header)
            + "".join(rows) + f"# end,{stamp(ends[-1])},rotated\n")
    output("zstd", "-q", "--rm", "-r", folder)


def duckdb_command(script: Path) -> list[object]:
    home = output(PROJECT / "tools/conda-folder", "duckdb-cli").strip()
    return [f"{home}/bin/duckdb", "-bail", "-csv", "-f", script]


def spark_seconds(script: Path) -> float:
    home = output(PROJECT / "tools/conda-folder", "pyspark", "python=3.11").strip()
    return cpu_seconds(f"{home}/bin/spark-sql", "-S", "--master", "local[2]", "-f", script,
                       "--conf=spark.ui.enabled=false", "--conf=spark.sql.shuffle.partitions=2",
                       PATH=f"{home}/bin:{os.environ['PATH']}", SPARK_LOCAL_IP="127.0.0.1")


def check_averages(duckdb_answer: str) -> None:
    with open("metric_out.sys.average.csv") as table:
        ours = {row["metrics"]: float(row["avg"]) for row in csv.DictReader(table) if row["avg"]}
    theirs = {row["metric"]: float(row["avg"]) for row in csv.DictReader(duckdb_answer.splitlines())
              if row["scope"] == "system" and row["avg"] != "NULL"}
    assert ours and ours.keys() == theirs.keys(), f"only one has {ours.keys() ^ theirs.keys()}"
    for name, value in ours.items():
        assert math.isclose(value, theirs[name], rel_tol=1e-9, abs_tol=1e-9), f"{name} differs"


def median_and_range(command: list[object]) -> str:
    runs = [cpu_seconds(*command) for _ in range(RUNS)]
    return f"{statistics.median(runs):.1f} s ({min(runs):.1f} to {max(runs):.1f})"


def measure(options: list[str], with_spark: bool) -> str:
    ours: list[object] = [BUILD / "postprocess", "-q", "bucket", *options]
    script = Path("day.sql")
    script.write_text(output(*ours, "--emit-sql", "duckdb"))
    output(*ours, "--formats", "csv")
    check_averages(output(*duckdb_command(script)))
    text = (f"postprocess {median_and_range([*ours, '--formats', 'csv'])}, "
            f"duckdb {median_and_range(duckdb_command(script))}")
    if not with_spark:
        return text
    script.write_text(output(*ours, "--emit-sql", "spark"))
    return f"{text}, spark {spark_seconds(script):.0f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spark", action="store_true", help="time Spark too, start-up included")
    with_spark = parser.parse_args().spark
    header, intervals = record_minute()
    heading = next(line for line in header.splitlines() if line.startswith("time,"))
    print(f"{heading.count(',') + 1} columns, "
          f"{sum(map(len, intervals)) / len(intervals):.0f} rows a second")
    for length in 60, 3600:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            write_day(Path("bucket"), length, header, intervals)
            for choice, options in CHOICES.items():
                print(f"{SECONDS_PER_DAY // length:4} segments, {choice}: "
                      f"{measure(options, with_spark)}", flush=True)


if __name__ == "__main__":
    main()
