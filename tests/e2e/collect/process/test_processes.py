"""--pid, --app and the top source, on the live kernel and on made-up /proc trees."""
import contextlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from pytest import approx

from support.machine import TICK, write_tree
from support.programs import COLLECT, PROJECT, collect, needs_root, program, run, wait_until
from support.recording import Recording
from support.targets import recorder_of, facts, made_up_node, stolen_ns

PAGE = os.sysconf("SC_PAGESIZE")
BURN = "import time\nwhile time.process_time() < {}: pass"


@contextlib.contextmanager
def started(*command):
    """A process that ends when its input does."""
    with subprocess.Popen([str(word) for word in command], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        yield process


def ask(process):
    process.stdin.write("\n")
    return [int(word) for word in process.stdout.readline().split()]


def cpu_clock_ns(pid):
    return time.clock_gettime_ns(~pid << 3 | 2)


def only(rows):
    row, = rows.values()
    return row


@needs_root
def test_a_process_of_200_threads_that_keeps_starting_more_agrees_with_getrusage(tmp_path):
    churn = tmp_path / "churn"
    run(program("gcc"), "-O2", "-D_GNU_SOURCE", "-pthread", "-o", churn,
        PROJECT / "tests/support/thread_churn.c")
    with started(churn) as process:
        process.stdout.readline()
        with recorder_of(tmp_path, "--sources", "perf", "--pid", process.pid) as recorder:
            cpu_before, faults_before = ask(process)
            stolen = stolen_ns()
            recorder.step()
            process.stdin.write("\n")
            for goal in (0.7e9, 1.4e9, 2.1e9):
                wait_until(lambda: cpu_clock_ns(process.pid) > cpu_before + goal)
                recorder.step()
            cpu, faults = ask(process)
            assert only(recorder.sample("process"))["process_thread_count"] in range(201, 210)
            stolen = stolen_ns() - stolen
            recording = recorder.recording()

    def total(column):
        return sum(recording.series(column, "process")[1:])
    cpu, faults = cpu - cpu_before, faults - faults_before
    assert total("process_cpu_ns") == approx(cpu, rel=0.02)
    assert total("process_user_ns") + total("process_system_ns") == approx(cpu, rel=0.02)
    assert total("process_minor_faults") == approx(faults, rel=0.02)
    assert total("minor-faults") == approx(faults, rel=0.02)
    assert 0.98 * cpu < total("cpu-clock") < 1.02 * cpu + stolen


@needs_root
def test_counters_that_missed_a_thread_are_empty_and_never_too_low(tmp_path):
    run(program("gcc"), "-O2", "-pthread", "-o", tmp_path / "late",
        PROJECT / "tests/support/late_threads.c")
    with started(tmp_path / "late") as process:
        process.stdout.readline()
        with recorder_of(tmp_path, "--sources", "perf", "--pid", process.pid) as recorder:
            ask(process)
            recorder.step()
            ask(process)
            counted = only(recorder.sample("process"))["cpu-clock"]
    if counted is None:
        assert "perf events of a process in some intervals" in recorder.recording().skipped()
    else:  # the race went the other way
        assert counted > 280e6


def test_an_app_row_holds_the_whole_tree_and_counts_no_child_twice(tmp_path):
    script = tmp_path / "tree.py"
    script.write_text(f"""
import resource, subprocess, sys
for seconds in (0.15, 0.02, 0.1):
    subprocess.run(["sh", "-c", '"$0" -Sc "$1"; true', sys.executable, {BURN!r}.format(seconds)])
both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
print(sum(u.ru_utime + u.ru_stime for u in both), sum(u.ru_minflt for u in both), flush=True)
import os; os._exit(0)""")
    command = f"{sys.executable} -S {script}"
    done = collect("--sources", "machine", "-i", "0.05", "-o", tmp_path / "r.csv", "--app", command)
    seconds, faults = map(float, done.stdout.split())
    recording = Recording(tmp_path / "r.csv")
    id, = recording.ids("process")
    # Reaped children's times come in whole ticks, for user and system each.
    assert recording.total("process_cpu_ns", "process") == approx(seconds * 1e9, abs=6 * TICK)
    assert faults <= recording.total("process_minor_faults", "process") < faults + 300  # the shell
    assert max(filter(None, recording.series("process_member_count", "process"))) >= 3
    assert facts(recording, id) == {"name": Path(sys.executable).name, "target": "app"}


def test_the_header_names_the_pids_also_under_redact(tmp_path):
    output, pids = tmp_path / "r.csv", [os.getpid(), os.getppid()]
    collect("--redact", "-p", "{},{}".format(*pids), "-t", "0.01", "-o", output)
    assert Recording(output).value("pids") == "{} {}".format(*pids)
    collect("--app", "true", "-o", output)
    assert Recording(output).value("pids") is None


def test_the_run_ends_with_the_last_target_and_keeps_its_final_counts(tmp_path):
    burner = "import sys; print(flush=True); sys.stdin.read()\n" + BURN.format(0.2)
    with started("cat") as first, started(sys.executable, "-Sc", burner) as last:
        last.stdout.readline()
        pids = f"{first.pid},{last.pid}"
        with recorder_of(tmp_path, "--sources", "machine", "-p", pids) as recorder:
            before = cpu_clock_ns(last.pid)
            first.communicate()
            assert len(recorder.sample("process")) == 2
            assert len(recorder.sample("process")) == 1
            last.stdin.close()
            assert recorder.process.wait(timeout=60) == 0
            used = cpu_clock_ns(last.pid) - before
    recording = recorder.recording()
    assert recording.lines("end")[0][1] == "pid"
    assert recording.select("process")[-1]["process_cpu_ns"] == approx(used, rel=0.02)


@needs_root
def test_a_target_that_is_reaped_at_once_keeps_its_last_cpu_time(tmp_path):
    burner = "import sys; print(flush=True); sys.stdin.read()\n" + BURN.format(0.2)
    with started(sys.executable, "-Sc", burner) as process:
        process.stdout.readline()
        with recorder_of(tmp_path, "--sources", "perf", "--pid", process.pid) as recorder:
            before, stolen = cpu_clock_ns(process.pid), stolen_ns()
            run("kill", "-STOP", recorder.process.pid)
            process.stdin.close()
            usage = os.wait4(process.pid, 0)[2]
            run("kill", "-CONT", recorder.process.pid)
            recorder.process.wait(timeout=60)
    used = (usage.ru_utime + usage.ru_stime) * 1e9 - before
    row, = recorder.recording().select("process")
    assert 0.95 * used < row["process_cpu_ns"] < 1.05 * used + stolen_ns() - stolen + TICK
    assert row["process_minor_faults"] is None


@pytest.mark.parametrize("value, status, message", [
    ("nginx", 2, '"nginx" is not a process id'), ("0", 2, '"0" is not a process id'),
    ("", 2, "the list is empty"), ("2147483647", 1, "no process 2147483647 is running")])
def test_a_wrong_pid_is_named_and_nothing_is_written(tmp_path, value, status, message):
    assert message in collect("--pid", value, "-o", tmp_path / "r.csv", status=status).stderr
    assert not (tmp_path / "r.csv").exists()


@needs_root
def test_top_names_the_process_behind_a_load_and_its_share_is_right(tmp_path):
    (tmp_path / "culprit").symlink_to(sys.executable)
    (tmp_path / "load.py").write_text(BURN.format(0.3) + """
import os, sys
print(time.process_time_ns(), flush=True)
os.kill(int(sys.argv[1]), 15)
time.sleep(600)""")
    # Among its own processes only, as others on this machine may be busier.
    done = run(program("unshare"), "-pf", "--mount-proc", "sh", "-c", f"""
        {COLLECT} -q -i 0.1 --sources top -o r.csv & recorder=$!
        until grep -qs ^time, r.csv; do sleep 0.01; done
        ./culprit -S load.py $recorder & wait $recorder""", cwd=tmp_path)
    recording = Recording(tmp_path / "r.csv")
    used = {facts(recording, id)["name"]: recording.total("process_cpu_ns", "process", id)
            for id in recording.ids("process")}
    assert max(used, key=used.get) == "culprit"
    assert used["culprit"] == approx(int(done.stdout), rel=0.02)


def process_files(pid, name="worker", parent=1, start=100, cpu=0, reaped=0, pages=1, written=0,
                  state="S", ignored=0, children="", wait=0):
    """As proc(5) numbers the fields. Times are in ticks."""
    fields = dict.fromkeys(range(4, 53), 0) | {
        4: parent, 8: -1, 14: cpu, 16: reaped, 18: -2, 20: 1, 22: start, 24: pages, 33: ignored}
    return {f"proc/{pid}/stat": f"{pid} ({name}) {state} {' '.join(map(str, fields.values()))}\n",
            f"proc/{pid}/io": f"rchar: 1\nwchar: 2\nsyscr: 3\nsyscw: 4\nread_bytes: 0\n"
                              f"write_bytes: {written}\ncancelled_write_bytes: 5\n",
            f"proc/{pid}/task/{pid}/schedstat": f"1 {wait} 1\n",
            f"proc/{pid}/task/{pid}/children": children}


def following(tmp_path, files, *arguments):
    return recorder_of(tmp_path, "--root", made_up_node(tmp_path, files), *arguments)


def test_a_tree_takes_off_what_it_had_counted_for_a_child_that_is_reaped(tmp_path):
    family = process_files(10, "a) S 1\n(b", cpu=50, children="11 ", wait=7) | \
        process_files(11, parent=10, cpu=100, written=4096, pages=3, wait=20)
    with following(tmp_path, family, "--sources", "machine", "--pid", 10) as recorder:
        write_tree(tmp_path, process_files(11, parent=10, cpu=130, written=8192, pages=3, wait=25))
        row = only(recorder.sample("process"))
        assert (row["process_cpu_ns"], row["process_write_bytes"]) == (30 * TICK, 4096)
        assert (row["process_resident_bytes"], row["process_wait_ns"]) == (4 * PAGE, 5)
        assert facts(recorder.recording(), "10@100")["name"] == r"a) S 1\x0a(b"

        # It goes just after its parent was read, which shows its totals only a tick later.
        shutil.rmtree(tmp_path / "proc/11")
        write_tree(tmp_path, process_files(10, cpu=52, wait=7))
        assert only(recorder.sample("process"))["process_cpu_ns"] == 2 * TICK
        write_tree(tmp_path, process_files(10, cpu=53, reaped=140, written=9000, wait=7))
        row = only(recorder.sample("process"))
        assert (row["process_cpu_ns"], row["process_write_bytes"]) == (11 * TICK, 808)


def test_a_child_that_nobody_waits_for_takes_nothing_from_its_parent(tmp_path):
    parent = {"ignored": 1 << 16, "children": "11 "}
    family = process_files(10, **parent) | process_files(11, parent=10, written=9000)
    with following(tmp_path, family, "--sources", "machine", "--pid", 10) as recorder:
        shutil.rmtree(tmp_path / "proc/11")
        write_tree(tmp_path, process_files(10, written=500, **parent))
        assert only(recorder.sample("process"))["process_write_bytes"] == 500


@pytest.mark.parametrize("release, wait", [("6.11.0-9", 5), ("6.12.43+deb13", None),
                                           ("7.2.1", None), ("7.3.0", 5)])
def test_waits_are_empty_on_kernels_that_take_sleep_for_waiting(tmp_path, release, wait):
    files = process_files(10) | {"proc/sys/kernel/osrelease": release}
    with following(tmp_path, files, "--sources", "machine", "--pid", 10) as recorder:
        write_tree(tmp_path, process_files(10, wait=5))
        assert only(recorder.sample("process"))["process_wait_ns"] == wait
    assert ("waits of process 10" in recorder.recording().skipped()) == (wait is None)


def test_a_reused_pid_is_not_the_same_process(tmp_path):
    with following(tmp_path, process_files(10), "--sources", "machine", "--pid", 10) as recorder:
        write_tree(tmp_path, process_files(10, start=900, cpu=500))
        recorder.step()
        assert recorder.process.wait(timeout=60) == 0
    row, = recorder.recording().select("process")
    assert (row["id"], row["process_cpu_ns"]) == ("10@100", None)


def test_a_thread_id_is_refused_with_its_process(tmp_path):
    made_up_node(tmp_path, process_files(12) | {"proc/12/status": "Name:\tx\nTgid:\t10\n"})
    done = collect("--root", tmp_path, "--pid", 12, "-o", tmp_path / "r.csv", status=1)
    assert "12 is a thread. Give its process, 10" in done.stderr


def test_top_keeps_five_leaders_of_each_kind_over_the_span_since_its_last_scan(tmp_path):
    def crowd(busy):
        files = {}
        for rank in range(1, 8):
            files |= process_files(100 + rank, cpu=1000 + busy * 10 * rank, pages=0)
            files |= process_files(200 + rank, pages=1000 * rank)
            files |= process_files(300 + rank, written=busy * 10**6 * rank, pages=0)
        return files
    with following(tmp_path, crowd(0), "--sources", "top") as recorder:
        # One that is older than the last scan, yet was not in it, has totals of unknown age.
        write_tree(tmp_path, process_files(50, cpu=9999, pages=0) | crowd(1))
        write_tree(tmp_path, process_files(400, start=10**11, cpu=35, pages=0))
    recording = recorder.recording()
    rows = {int(row["id"].split("@")[0]): row for row in recording.select("process")}
    assert sorted(rows) == [*range(104, 108), *range(203, 208), *range(303, 308), 400]
    assert (rows[107]["process_cpu_ns"], rows[400]["process_cpu_ns"]) == (70 * TICK, 35 * TICK)
    assert rows[303]["process_write_bytes"] == 3 * 10**6


def test_a_top_row_is_as_long_as_the_intervals_that_it_covers(tmp_path):
    start = time.monotonic_ns()
    with following(tmp_path, process_files(10), "--sources", "top") as recorder:
        for _ in range(3):
            recorder.step()
            time.sleep(0.05)
    recording = recorder.recording()
    assert len(recording.select("process")) < len(recording.select("system"))
    surely_covered = sum(recording.series("dt_ns")[1:])
    assert surely_covered < recording.total("dt_ns", "process") < time.monotonic_ns() - start


def test_a_scan_that_is_too_long_for_one_tick_goes_on_and_still_finds_the_leader(tmp_path):
    crowd = {name: text for pid in range(2, 1500) for name, text in process_files(pid).items()
             if name.endswith("/stat")}
    with following(tmp_path, crowd, "--sources", "top", "-i", "0.02") as recorder:
        write_tree(tmp_path, process_files(777, cpu=40))
        wait_until(lambda: ",process," in recorder.output.read_text())
    recording = recorder.recording()
    assert recording.series("process_cpu_ns", "process", "777@100")[0] == 40 * TICK
    assert recording.total("process_cpu_ns", "process") == 40 * TICK


def test_the_neighbours_of_a_target_are_recorded_and_its_children_only_once(tmp_path):
    def family(busy):
        return (process_files(10, "make", cpu=busy, children="11 ") |
                process_files(11, "cc1", parent=10, cpu=20 * busy) |
                process_files(20, "neighbour", cpu=7 * busy))
    with following(tmp_path, family(0), "--pid", 10) as recorder:
        write_tree(tmp_path, family(1))
    recording = recorder.recording()
    assert ticks_by_id(recording, "process") == {"10@100": 21, "20@100": 7}
    assert ticks_by_id(recording, "command") == {"make": 1, "cc1": 20, "neighbour": 7, "(other)": 0}
    assert ticks_by_id(recording, "child") == {"10@100/make": 1, "10@100/cc1": 20,
                                               "10@100/(other)": 0}


def ticks_by_id(recording, scope):
    return {id: recording.total("process_cpu_ns", scope, id) / TICK for id in recording.ids(scope)}


def test_without_bpf_children_that_no_scan_saw_have_a_service_but_no_name(tmp_path):
    cgroup = {"proc/10/cgroup": "0::/system.slice/ci.service/job\n"}
    with following(tmp_path, process_files(10, "make") | cgroup, "--sources", "top") as recorder:
        write_tree(tmp_path, process_files(10, "make", cpu=2, reaped=90))
    recording = recorder.recording()
    assert ticks_by_id(recording, "command") == {"make": 2, "(other)": 90}
    assert ticks_by_id(recording, "service") == {"ci.service": 92, "(other)": 0}
    assert any("short-lived processes" in name for name in recording.skipped())


@pytest.mark.parametrize("cgroup, service", [
    ("0::/", "/"), ("0::/system.slice/nginx.service", "nginx.service"),
    ("0::/docker/abc", "docker"),
    ("0::/user.slice/user-0.slice/user@0.service/app.slice/a.scope/b", "a.scope"),
    ("0::/a.slice/outer.scope/system.slice/inner.service", "outer.scope"),
    ("4:memory:/m\n2:cpu,cpuacct:/batch/1\n0::/", "batch"), ("0::/../beyond", "(other)")])
def test_a_service_is_a_systemd_unit_or_a_top_level_cgroup(tmp_path, cgroup, service):
    files = process_files(10) | {"proc/10/cgroup": cgroup + "\n"}
    with following(tmp_path, files, "--sources", "top") as recorder:
        write_tree(tmp_path, process_files(10, cpu=9))
    assert ticks_by_id(recorder.recording(), "service")[service] == 9


def test_rows_are_bounded_and_add_up_to_the_whole(tmp_path):
    def crowd(busy):
        return {name: text for pid in range(2, 202) for name, text in
                process_files(pid, f"job{pid}", cpu=busy * pid, pages=500 - pid).items()}
    with following(tmp_path, crowd(0), "--sources", "top") as recorder:
        write_tree(tmp_path, crowd(1))
    recording = recorder.recording()
    assert len(recording.ids("command")) == 10 + 5 + 1
    assert sum(ticks_by_id(recording, "command").values()) == sum(range(2, 202))
    assert recording.total("process_resident_bytes", "command") == PAGE * sum(range(299, 499))


def test_a_small_process_that_keeps_growing_gets_a_row_beside_the_large(tmp_path):
    large = {name: text for pid in range(20, 26) for name, text in
             process_files(pid, pages=10**6).items()}
    with following(tmp_path, large | process_files(10, pages=100) | process_files(11, pages=9000),
                   "--sources", "top") as recorder:
        write_tree(tmp_path, process_files(10, pages=100 + (3 << 20) // PAGE))
    assert {"10@100", "11@100"} & set(recorder.recording().ids("process")) == {"10@100"}
