"""What befalls a host that records for good: a clock that is really stepped, and a power cut."""
from support.guest import boot
from support.programs import COLLECT, collect, needs_root, program, run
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


WRONG_CLOCK = """
count() { ls segments | grep -c "^$1.*zst"; }
date -us '2026-03-01 12:00:00'
collect --sources cpu -i 1 --rotate 2s --keep 1min -o segments/ &
sleep 9; count 2026 >before
date -us '2036-03-01 12:00:00'
sleep 9; count 2026 >after
sleep 130; count 2036 >later
kill $!
wait $!
"""


def test_a_clock_that_leaps_ahead_does_not_make_keep_delete_the_history(tmp_path):
    out = boot(tmp_path, WRONG_CLOCK).out
    before, after, later = (int((out / name).read_text()) for name in ("before", "after", "later"))
    assert after >= before >= 3
    assert not list((out / "segments").glob("2026*"))
    assert 28 <= later <= 33  # a minute of them


# The copy is the disk as a power cut leaves it. The kernel itself would write nothing for 30 s.
POWER_CUT = f"""
truncate -s 32M disk; mkfs.ext4 -q disk; mkdir mounted; mount -o loop disk mounted
timeout 60 {COLLECT} -q --sources machine -i 0.5 -o mounted/segments/ &
until [ "$(cat mounted/segments/*_open_* | grep -c ,system,)" -ge 28 ]; do sleep 0.1; done
cp disk cut; kill $!; wait
umount mounted; mount -o loop cut mounted; cp -r mounted/segments .
"""


@needs_root
def test_a_power_cut_costs_only_the_last_seconds(tmp_path):
    run(program("unshare"), "--mount", "sh", "-ec", POWER_CUT, cwd=tmp_path)
    collect("--sources", "machine", "-t", "0.01", "-o", tmp_path / "segments")
    *survivors, _ = read_finished(tmp_path / "segments")
    assert survivors[-1].lines("end")[0][1] == "recovered"
    assert len(survivors[-1].select("system")) >= 9  # of one sync, should the next be late
