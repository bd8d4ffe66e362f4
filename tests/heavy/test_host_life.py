"""Segments and traffic on an older kernel with only cgroup v2, whose clock is really stepped."""
from support.guest import boot
from support.segments import compact, finished, read_finished

SCRIPT = """
ip link set lo up
await() { until grep -qs "^$1.*,system," segments/*_open_* 2>/dev/null; do sleep 0.1; done; }
date -us '2030-01-01 12:00:00'
collect --sources cpu -i 0.2 -o segments/ --traffic pinged=127.0.0.2 2>log &
await 2030
ping -q -c 3 -i 0.1 -s 1000 127.0.0.2
date -us '2020-01-01 12:00:00'
await 2020
kill $!
wait $!
"""


def test_a_stepped_clock_spoils_no_interval_and_traffic_is_counted(tmp_path):
    boot(tmp_path, SCRIPT, arch="amd64", timeout=300)
    folder = tmp_path / "out/segments"
    segments = read_finished(folder)
    assert [segment.value("start")[:4] for segment in segments] == ["2020", "2030"]
    for path, segment in zip(finished(folder), segments):
        start, end, _ = path.name.split("_")
        assert all(start < compact(time) <= end for time in segment.series("time"))
        assert all(0 < length < 300e9 for length in segment.series("dt_ns"))
    assert sum(segment.total("traffic_tx_bytes", "traffic") for segment in segments) == 3 * 1028
    assert "only this container" not in (tmp_path / "out/log").read_text()
