"""The CPU time that one host-day of segments costs postprocess, DuckDB and, if asked, Spark.
The day is one real minute of this machine, recorded faster than life and repeated."""
import argparse
import datetime
import os
import re
import resource
import subprocess
import tempfile
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("COUNTERTOP_BUILD", PROJECT / "build"))
MIDNIGHT = datetime.datetime(2026, 3, 1)
SECONDS_PER_DAY = 86400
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
            + "".join(rows) + f"# end,{stamp(ends[-1])},rotate\n")
    output("zstd", "-q", "--rm", "-r", folder)


def duckdb_seconds(script: Path) -> float:
    home = output(PROJECT / "tools/conda-folder", "duckdb-cli").strip()
    return cpu_seconds(f"{home}/bin/duckdb", "-bail", "-csv", "-f", script)


def spark_seconds(script: Path) -> float:
    home = output(PROJECT / "tools/conda-folder", "pyspark", "python=3.11").strip()
    return cpu_seconds(f"{home}/bin/spark-sql", "-S", "--master", "local[2]", "-f", script,
                       "--conf=spark.ui.enabled=false", "--conf=spark.sql.shuffle.partitions=2",
                       PATH=f"{home}/bin:{os.environ['PATH']}", SPARK_LOCAL_IP="127.0.0.1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--spark", action="store_true", help="time Spark too, start-up included")
    engines = {"duckdb": duckdb_seconds}
    if parser.parse_args().spark:
        engines["spark"] = spark_seconds
    header, intervals = record_minute()
    print(f"{header.splitlines()[-1].count(',') + 1} columns, {len(intervals[0])} rows a second")
    for length in 60, 3600:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            write_day(Path("bucket"), length, header, intervals)
            for choice, options in CHOICES.items():
                ours: list[object] = [BUILD / "postprocess", "-q", "bucket", *options]
                seconds = {"postprocess": cpu_seconds(*ours, "--formats", "csv")}
                for engine, measure in engines.items():
                    Path("day.sql").write_text(output(*ours, "--emit-sql", engine))
                    seconds[engine] = measure(Path("day.sql"))
                print(f"{SECONDS_PER_DAY // length:4} segments, {choice}: "
                      + ", ".join(f"{name} {value:.1f} s" for name, value in seconds.items()))


if __name__ == "__main__":
    main()
