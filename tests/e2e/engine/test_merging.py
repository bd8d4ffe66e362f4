"""Many files as one recording: merging, hosts, ranges, resampling and --merge-to."""
import datetime
import gzip
import random

import numpy
import pytest
import zstandard

from support.aws import BUCKET, MockAws
from support.programs import postprocess
from support.recording import START, Recording, stamp, write_recording
from support.results import Results, random_intervals, write_intervals

COUNT = {"count": "a"}


def compress(path, ending):
    if not ending:
        return path
    packed = path.with_name(path.name + ending)
    packed.write_bytes((gzip if ending == ".gz" else zstandard).compress(path.read_bytes()))
    path.unlink()
    return packed


def counted(times, length=1, value=1, booted=-1000):
    return [[{"t": t, "dt_ns": round(length * 1e9), "uptime_ns": round((t - booted) * 1e9),
              "a": value}] for t in times]


@pytest.mark.parametrize("seed", range(8))
def test_a_recording_split_at_random_with_overlaps_gives_the_same_outputs(tmp_path, seed):
    chance = random.Random(seed)
    intervals = random_intervals(chance.choice([20, 200, 2500]), seed, holes=0.03)
    whole = write_intervals(tmp_path / "whole.csv", intervals)
    cuts = [0, *sorted(chance.sample(range(1, len(intervals)), 6)), len(intervals)]
    spans = [(max(0, start - chance.randrange(9)), end + chance.randrange(9))
             for start, end in zip(cuts, cuts[1:])] + [(cuts[1], cuts[4])]
    chance.shuffle(spans)
    (tmp_path / "parts/deeper").mkdir(parents=True)
    for i, (start, end) in enumerate(spans):
        path = tmp_path / chance.choice(["parts", "parts/deeper"]) / f"{i}.csv"
        compress(write_intervals(path, intervals[start:end]), chance.choice(["", ".gz", ".zst"]))
    merged = tmp_path / ("merged.csv" + ["", ".gz", ".zst"][seed % 3])
    postprocess(tmp_path / "parts", "--merge-to", merged)
    arguments = ["--resample=7"] * (seed % 2)
    expected = Results(tmp_path, whole, *arguments).files
    assert Results(tmp_path, tmp_path / "parts", *arguments).files == expected
    assert Results(tmp_path, merged, *arguments).files == expected


def test_two_collectors_at_once_count_each_moment_once(tmp_path):
    fine = write_intervals(tmp_path / "fine.csv", counted(range(11, 21)))
    shifted = write_intervals(tmp_path / "shifted.csv", counted(numpy.arange(12.6, 19), value=100))
    coarse = write_intervals(tmp_path / "coarse.csv", counted(range(5, 31, 5), 5, 5))
    results = Results(tmp_path, shifted, coarse, fine, metrics=COUNT)
    assert results.values("seconds") == results.values("count") == [5, 5] + [1] * 10 + [5, 5]
    assert "left out as overlaps: 9, gaps: 0" in results.stderr


def test_a_clock_that_was_stepped_back_is_no_overlap(tmp_path):
    before = write_intervals(tmp_path / "b.csv", counted([101, 102, 103], booted=0))
    after = write_intervals(tmp_path / "a.csv", counted([100, 101, 102], value=2, booted=-4))
    results = Results(tmp_path, after, before, metrics=COUNT)
    assert results.values("count") == [1, 1, 1, 2, 2, 2]
    assert "overlaps: 0, gaps: 0, reboots: 0" in results.stderr


def test_gaps_and_reboots_are_counted_also_after_compacting(tmp_path):
    paths = [write_intervals(tmp_path / "1.csv", counted([1, 2, 9, 10], booted=-5)),
             write_intervals(tmp_path / "2.csv", counted([100, 101], booted=20), boot="b2")]
    postprocess(*paths, "--merge-to", tmp_path / "all.csv")
    for operands in (paths, [tmp_path / "all.csv"]):
        results = Results(tmp_path, *operands, metrics={"rate": "a / seconds"})
        assert "intervals: 6, left out as overlaps: 0, gaps: 2, reboots: 1" in results.stderr
        assert results.averages().loc["rate", "avg"] == 1


def test_differing_columns_and_constants_merge(tmp_path):
    first = write_recording(tmp_path / "1.csv", [{"t": 1, "a": 6, "b": 1}], metadata=["const,hz,2"])
    second = write_recording(tmp_path / "2.csv", [{"t": 2, "c": 5, "A": 6}],
                             metadata=["const,hz,3"])
    results = Results(tmp_path, second, first, metrics={"x": "a / hz", "y": "b", "z": "c"})
    assert [results.values(name) for name in "xyz"] == [[3, 2], [1, None], [None, 5]]
    write_recording(second, [{"t": 2, "a": 6}], gauges=["a"])
    write_recording(first, [{"t": 1, "a": 6}], metadata=["column,a,counter,ns,"])
    assert "column a is a gauge" in Results(tmp_path, first, second, status=1).stderr


def test_hosts_are_never_mixed_and_one_table_ranks_them(tmp_path):
    hosts = [("web", "aaaa", 1), ("web", "bbbb", 3), ("../db", "cccc", 2)]
    paths = [write_intervals(tmp_path / f"{id}.csv", counted([1, 2], value=value), host=name,
                             metadata=[f"host_id,{id}"]) for name, id, value in hosts]
    results = Results(tmp_path, *paths, metrics=COUNT)
    assert results.series("hosts")[["metrics", "rank", "host", "avg"]].values.tolist() == [
        ["count", 1, "web-bbbb", 3], ["count", 2, "..%2Fdb", 2], ["count", 3, "web-aaaa", 1]]
    assert results.values("count", "web-bbbb.sys") == [3, 3] and "sys.csv" not in results.files
    postprocess(*paths, "--merge-to", tmp_path / "all.csv")
    assert Recording(tmp_path / "all.web-aaaa.csv").series("a") == [1, 1]


@pytest.mark.parametrize("arguments, times", [
    (["--from", stamp(2), "--to", stamp(4)], [3, 4]),
    (["--from", "2026-03-01 13:00:04+01:00"], [5, 6]),
    (["--to", str(int(START.timestamp()) + 1)], [1]),
    (["--from", "start+1s", "--to", "end-3s"], [2, 3]),
    (["--from", "warm-up over"], [3, 4, 5, 6]),
    (["--from", "warm-up over", "--to", "lap"], [3, 4]),
])
def test_from_and_to_keep_what_ends_after_one_and_by_the_other(tmp_path, arguments, times):
    path = write_intervals(tmp_path / "in.csv", counted(range(1, 7)))
    with open(path, "a") as out:
        out.write(f"# mark,{stamp(1)},lap\n# mark,{stamp(2.5)},warm-up over\n"
                  f"# mark,{stamp(4)},lap\n")
    assert Results(tmp_path, path, *arguments, metrics=COUNT).values("time") == [*map(stamp, times)]


def test_a_range_counts_back_from_now_and_one_that_keeps_nothing_is_explained(tmp_path):
    now = round((datetime.datetime.now(datetime.timezone.utc) - START).total_seconds())
    intervals = counted([now - 9000, now - 3600], booted=now - 9999)
    path = write_intervals(tmp_path / "in.csv", intervals, metadata=[f"mark,{stamp(0)},ready"])
    results = Results(tmp_path, path, "--from", "-2h", metrics=COUNT)
    assert results.values("time") == [stamp(now - 3600)]
    assert "no interval ends after" in Results(tmp_path, path, "--from=-1m", status=1).stderr
    assert 'Did you mean "ready"?' in Results(tmp_path, path, "--to=redy", status=1).stderr


def segment_name(start, end):
    return "_".join([*(stamp(t).replace("-", "").replace(":", "") for t in (start, end)),
                     "0123456789abcdef.csv.zst"])


def segments(folder):
    """Three good ones, and one that fails the run if it is opened."""
    made = {segment_name(t, t + 2): zstandard.compress(
        write_intervals(folder / "one.csv", counted([t + 1, t + 2])).read_bytes())
        for t in (2, 4, 6)}
    return {**made, segment_name(0, 2): b"\x28\xb5\x2f\xfd" + b"\xff" * 20, "notes.txt": b"hello\n"}


def test_segments_outside_the_range_are_not_opened(tmp_path):
    folder = tmp_path / "segments"
    folder.mkdir()
    for name, content in segments(tmp_path).items():
        (folder / name).write_bytes(content)
    assert "zstd" in Results(tmp_path, folder, status=1).stderr
    assert len(Results(tmp_path, folder, "--from", stamp(2), metrics=COUNT).series()) == 6


def test_a_prefix_in_a_bucket_is_read_like_a_folder(tmp_path):
    with MockAws() as aws:
        aws.objects.update({f"fleet/host=web-1/{name}": content
                            for name, content in segments(tmp_path).items()})
        results = Results(tmp_path, f"s3://{BUCKET}/fleet", "--from", stamp(2), metrics=COUNT,
                          env=aws.environment())
    assert results.values("time") == [stamp(t) for t in range(3, 9)]


def test_a_day_without_segments_fails_only_if_all_the_days_are_so(tmp_path):
    days = [f"s3://{BUCKET}/date={day}" for day in ("2026-02-28", "2026-03-01", "2026-03-02")]
    with MockAws() as aws:
        options = {"cwd": tmp_path, "env": aws.environment()}
        assert f"{days[2]}: it holds no files" in postprocess(*days, status=1, **options).stderr
        aws.objects.update({f"date=2026-03-01/{name}": content
                            for name, content in segments(tmp_path).items()})
        said = postprocess(*days, "--from", stamp(2), "--merge-to", "all.csv", **options).stderr
    assert said.count("it holds no files") == 2
    assert Recording(tmp_path / "all.csv").series("time") == [stamp(t) for t in range(3, 9)]


def test_merge_to_keeps_every_cell_and_remark_and_writes_nothing_else(tmp_path):
    rows = [{"t": 1, "scope": "fs", "id": "'-a,#b", "x": 0.1 + 0.2, "y": -5}, {"t": 1, "x": 2**53}]
    lines = ["event,cycles,\"cpu/event=1,umask=2/\"", "const,hz,2400000000", "skipped,z,no PMU",
             "column,x,counter,msec,g0", f"mark,{stamp(1)},'=go", "entity,fs,\"'-a,#b\",device,sda"]
    original = Recording(write_recording(tmp_path / "in.csv", rows, gauges=["y"], metadata=lines))
    postprocess("in.csv", "--merge-to", "out.csv", cwd=tmp_path)
    merged = Recording(tmp_path / "out.csv")
    assert merged.rows == original.rows
    assert sorted(merged.metadata[:-1]) == sorted(original.metadata[:-1])
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.csv", "out.csv"]


@pytest.mark.parametrize("uptime, warns", [
    (2**53 - 1, False), (2**53 + 1, True), (9_007_199_254_741_000, False),
    (99_999_999_999_999_000, False), (123_456_789_012_345_000, False),
    (999_999_999_999_999_000, False)])
def test_merge_to_keeps_an_integer_or_says_that_it_cannot(tmp_path, uptime, warns):
    write_recording(tmp_path / "in.csv", [{"t": 1, "uptime_ns": uptime}])
    said = postprocess("in.csv", "--merge-to", "out.csv", cwd=tmp_path).stderr
    assert Recording(tmp_path / "out.csv").series("uptime_ns") == [uptime - warns]
    assert ("as in the column uptime_ns, are exact to 15 digits only" in said) == warns


@pytest.mark.parametrize("later, has_own", [("0x8f stepping=4", True), ("0x55 stepping=7", False)])
@pytest.mark.parametrize("inputs", [["a.csv", "b.csv"], ["both.csv"]])
def test_one_cpus_formulas_never_take_anothers_counts(tmp_path, later, has_own, inputs):
    cells = {"cycles": 4000, "instructions": 2000, "ARITH.DIV_ACTIVE": 400}
    for t, name, model in (1, "a.csv", "0x8f stepping=8"), (2, "b.csv", later):
        write_recording(tmp_path / name, [{"t": t, **cells}],
                        metadata=["host,web", f"cpu_id,vendor=GenuineIntel family=6 model={model}"])
    postprocess("a.csv", "b.csv", "--merge-to", "both.csv", cwd=tmp_path)
    said = postprocess(*inputs, "--formats", "csv", cwd=tmp_path).stderr
    heading = (tmp_path / "metric_out.sys.csv").read_text().splitlines()[0].split(",")
    assert "ipc" in heading
    assert ("tma_divider" in heading, "CPU changed" in said) == (has_own, not has_own)


def test_a_segment_that_holds_no_recording_is_named_and_the_rest_is_read(tmp_path):
    folder = tmp_path / "segments"
    folder.mkdir()
    for name, content in {**segments(tmp_path), segment_name(0, 2): b""}.items():
        (folder / name).write_bytes(content)
    results = Results(tmp_path, folder, metrics=COUNT)
    assert f"{segment_name(0, 2)}: it is empty" in results.stderr and len(results.series()) == 6


def test_too_many_files_of_one_moment_are_refused(tmp_path):
    path = write_intervals(tmp_path / "in.csv", counted([1, 2]))
    assert Results(tmp_path, *[path] * 64, metrics=COUNT).values("count") == [1, 1]
    assert "more than 64 files" in Results(tmp_path, *[path] * 65, status=1).stderr
