"""The ledger on the live kernel, against getrusage and the kernel's other accounts."""
import contextlib
import csv
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx

from support.programs import COLLECT, PROJECT, collect, needs_root, postprocess, program, run
from support.recording import Recording
from support.targets import CGROUP_MOUNT, facts, own_cgroups, recorder_of

pytestmark = needs_root


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    """Gives the load program under any name."""
    folder = tmp_path_factory.mktemp("load")
    run(program("gcc"), "-O2", "-static", "-D_GNU_SOURCE", "-pthread", "-o", folder / "load",
        PROJECT / "tests/support/ledger_load.c")

    def named(name):
        with contextlib.suppress(FileExistsError):
            (folder / name).symlink_to("load")
        return folder / name
    return named


def alone(tmp_path, command, *arguments):
    """Records a command among its own processes only, as others on this machine may be busier."""
    done = run(program("unshare"), "-pf", "--mount-proc", COLLECT, "-q", "-o", "r.csv",
               "--sources", "top", *arguments, "--app", command, cwd=tmp_path, status=None)
    recording = Recording(tmp_path / "r.csv")
    assert not recording.skipped()
    return recording, done.stdout


def by_name(recording, scope, column="process_cpu_ns"):
    return {facts(recording, id).get("name", id): recording.total(column, scope, id)
            for id in recording.ids(scope)}


def test_commands_that_live_a_millisecond_are_all_counted_and_once(tmp_path, load):
    recording, printed = alone(tmp_path, f"{load('starter')} spawn 600 0 {load('brief')} burn 1000",
                               "-i", "0.25")
    cpu_ns, faults, switches = map(int, printed.split())
    assert by_name(recording, "command")["brief"] == approx(cpu_ns, rel=0.03)
    assert by_name(recording, "command", "process_minor_faults")["brief"] == approx(faults, 0.03)
    assert sum(by_name(recording, "command", f"process_{kind}_switches")["brief"]
               for kind in ("voluntary", "involuntary")) == approx(switches, rel=0.1, abs=610)
    assert recording.total("process_forks", "child") in (600, 601)  # the shell may fork too
    assert recording.total("process_exits", "command") in (601, 602)
    for column in ("process_cpu_ns", "process_wait_ns", "process_minor_faults", "process_forks"):
        assert recording.total(column, "command") > 0
        assert recording.total(column, "command") == approx(
            recording.total(column, "service"), rel=0.01)
    assert recording.total("run_queue_wait_ns") == approx(
        recording.total("process_wait_ns", "command"), rel=0.01, abs=1e6)


def test_a_target_is_named_for_its_worker_and_broken_down_by_command_and_thread(tmp_path, load):
    recording, _ = alone(tmp_path, f"timeout 60 {load('worker')} threads heavy light light; "
                                   f"({load('orphan')} burn 30000 &) | cat")
    target, = (id for id in recording.ids("process") if "target" in facts(recording, id))
    assert facts(recording, target)["name"] == "worker"
    children, threads = by_name(recording, "child"), by_name(recording, "thread")
    assert (children["worker"], children["orphan"]) == approx((200e6, 30e6), rel=0.1)
    assert (threads["heavy"], threads["light"]) == approx((120e6, 80e6), rel=0.05)
    whole = recording.total("process_cpu_ns", "process", target)
    assert sum(children.values()) == sum(threads.values()) == whole
    assert "worker" not in [facts(recording, id)["name"] for id in recording.ids("process")
                            if id != target]


def test_of_many_brief_processes_of_one_name_the_busiest_gets_a_row(tmp_path, load):
    bursts = "; ".join(f"{load('burst')} burn {us}" for us in (30000, 90000, 30000, 30000))
    run(program("unshare"), "-pf", "--mount-proc", "sh", "-c", f"""
        {COLLECT} -q -i 1h --sources top -o r.csv & recorder=$!
        until grep -qs ^time, r.csv; do sleep 0.01; done
        {bursts}; kill $recorder; wait $recorder""", cwd=tmp_path)
    recording = Recording(tmp_path / "r.csv")
    rows = [row["process_cpu_ns"] for row in recording.select("process")
            if facts(recording, row["id"])["name"] == "burst"]
    assert rows == [approx(90e6, rel=0.1)]
    assert recording.total("process_cpu_ns", "command", "burst") == approx(180e6, rel=0.1)


def test_a_program_keeps_what_it_used_before_it_executed_another(tmp_path, load):
    recording, _ = alone(tmp_path, f"{load('wrapper')} burn 200000 {load('worker')} burn 300000; :",
                         "-i", "1h")
    used = by_name(recording, "child")
    assert (used["wrapper"], used["worker"]) == approx((200e6, 100e6), abs=15e6)


def test_memory_that_a_sleeping_process_loses_shows_at_once(tmp_path):
    holder = """import mmap, sys
memory = mmap.mmap(int(sys.argv[1]), 0)
for at in range(0, len(memory), 4096):
    memory[at] = 1
print(flush=True); sys.stdin.read()"""
    shared = os.memfd_create("shared")
    os.ftruncate(shared, 400 << 20)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "pass_fds": [shared]}
    with subprocess.Popen([sys.executable, "-Sc", holder, str(shared)], **pipes) as child:
        child.stdout.readline()
        with recorder_of(tmp_path, "--sources", "top", "--pid", child.pid) as recorder:
            for megabytes in (400, 300, 200, 100):
                os.ftruncate(shared, megabytes << 20)
                row, = (row for id, row in recorder.sample("process").items()
                        if id.startswith(f"{child.pid}@"))
                assert row["process_resident_bytes"] >> 20 == approx(megabytes, abs=20)
    os.close(shared)


@pytest.mark.parametrize("offset_us", [100, 600])
def test_cpu_time_is_right_under_a_load_that_keeps_step_with_the_tick(tmp_path, load, offset_us):
    """With ticks at full milliseconds, none of them finds the first load, and all the second."""
    collect("-o", "r.csv", "--sources", "cpu,top", "--app",
            f"taskset -c 0 {load('pulse')} pulse 2000 1000 {offset_us} 600", cwd=tmp_path)
    recording = Recording(tmp_path / "r.csv")
    spent = {state: recording.total(f"cpu_{state}_ns")
             for state in ("user", "nice", "system", "guest", "irq", "softirq", "steal")}
    unsure_ns = spent["irq"] + spent["softirq"] + spent["steal"] + 40e6 * os.cpu_count()
    assert sum(spent.values()) - spent["steal"] == approx(
        recording.total("process_cpu_ns", "command"), abs=unsure_ns + 60e6)


def test_a_leader_has_its_parent_user_cgroup_memory_and_open_files(tmp_path):
    holder = """import os, resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (700, 700))
os.setuid(65534)
files = [os.dup(0) for _ in range(650)]
memory = b"x" * 40_000_000
print(flush=True); sys.stdin.read()"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with recorder_of(tmp_path, "--sources", "top") as recorder, subprocess.Popen(
            [sys.executable, "-Sc", holder], **pipes) as child:
        child.stdout.readline()
        row, = (row for id, row in recorder.sample("process").items()
                if id.startswith(f"{child.pid}@"))
        proc = Path(f"/proc/{child.pid}")
        stat = (proc / "stat").read_text().split()
        assert row["id"] == f"{child.pid}@{stat[21]}"
        pages = row["process_resident_bytes"] / os.sysconf("SC_PAGESIZE")
        assert pages == approx(int(stat[23]), rel=0.1)
        assert row["process_open_file_count"] == len(os.listdir(proc / "fd"))
        assert row["process_open_file_limit"] == 700
        known = facts(recorder.recording(), row["id"])
        assert (known["parent"], known["user"]) == (str(os.getpid()), "nobody")
        assert f":{known['cgroup']}\n" in (proc / "cgroup").read_text()


def test_crashes_are_recorded_and_other_deaths_are_not(tmp_path, load):
    deaths = {"segv": signal.SIGSEGV, "abort": signal.SIGABRT, "term": signal.SIGTERM}
    recording, _ = alone(tmp_path, "; ".join(
        f"{load(name)} crash {int(number)}" for name, number in deaths.items()) + "; exit 11")
    assert [line[2::2] for line in recording.lines("crash")] == [
        ["segv", "SIGSEGV"], ["abort", "SIGABRT"]]
    assert recording.value("start") < recording.value("crash") < recording.value("end")
    assert by_name(recording, "command", "process_crashes")["segv"] == 1


def test_a_kill_names_its_victim_and_the_cgroup_whose_limit_it_was(tmp_path, load):
    v1 = (CGROUP_MOUNT / "memory").exists()
    with own_cgroups() as parent, recorder_of(tmp_path, "--sources", "top") as recorder:
        folder = Path(f"{CGROUP_MOUNT}{'/memory' * v1}{parent}")
        (folder / "inner").mkdir(parents=True)
        limits = {"memory.limit_in_bytes": 32 << 20, "memory.memsw.limit_in_bytes": 32 << 20,
                  "memory.max": 32 << 20, "memory.swap.max": 0, "cgroup.subtree_control": "+memory"}
        for name, value in limits.items():
            if (folder / name).exists():
                (folder / name).write_text(str(value))
        pid = run("sh", "-c", f"echo $$ | tee {folder}/inner/cgroup.procs; "
                              f"exec {load('glutton')} eat 200", status=-9).stdout.strip()
    recording = recorder.recording()
    (_, id, name, cgroup, whose, size, limit), = (
        line for line in recording.lines("oom_kill") if line[1].startswith(f"{pid}@"))
    assert (name, cgroup, whose, int(limit)) == ("glutton", f"{parent}/inner", parent, 32 << 20)
    assert int(size) == approx(32 << 20, rel=0.1)
    assert id in recording.ids("process")


def test_data_that_is_deleted_before_the_disk_gets_it_is_not_counted_as_written(tmp_path):
    script = "f = open('scratch', 'wb', 0); f.write(bytes(20_000_000)); f.truncate(0)"
    recording, _ = alone(tmp_path, f'{sys.executable} -Sc "{script}"', "-i", "1h")
    row, = (row for row in recording.select("process") if "target" in facts(recording, row["id"]))
    if not row["process_write_bytes"]:
        pytest.skip("the temporary folder is in memory")
    assert row["process_cancelled_write_bytes"] == approx(20e6, rel=0.15)
    postprocess("r.csv", "--formats=csv", "--fail-if", f"process_write * {row['dt_ns'] / 1e9} > 5",
                cwd=tmp_path)


def test_a_run_has_its_status_wall_time_cpu_time_and_peak_memory(tmp_path, load):
    command = f"{load('load')} eat 60; {load('load')} burn 100000; sleep 0.2; times; exit 7"
    done = collect("-o", tmp_path / "r.csv", "-i", "0.1", "--app", command, status=7)
    recording = Recording(tmp_path / "r.csv")
    last = recording.select("system")[-1]
    seconds = sum(float(word[2:-1]) for word in done.stdout.split())
    assert (recording.total("app_runs"), last["app_status"]) == (1, 7)
    assert last["app_cpu_ns"] / 1e9 == approx(seconds, abs=0.05)
    assert 0.3e9 < last["app_wall_ns"] <= recording.total("dt_ns")
    assert last["app_peak_bytes"] == approx(60 << 20, rel=0.1)
    postprocess("r.csv", "--formats=csv", cwd=tmp_path)
    averages = {row["metrics"]: row for row in
                csv.DictReader((tmp_path / "metric_out.sys.average.csv").open())}
    assert float(averages["app_wall_time"]["avg"]) == approx(last["app_wall_ns"] / 1e9, rel=1e-3)
