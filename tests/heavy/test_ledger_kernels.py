"""The ledger against the whole machine's busy time, on other kernels, and with few privileges."""
import os
from pathlib import Path

import pytest
from pytest import approx

from support import guest
from support.programs import COLLECT, PROJECT, collect, needs_root, postprocess, program, run
from support.recording import Recording
from support.targets import facts

LOAD = PROJECT / "tests/support/ledger_load.c"


def commands(recording, column="process_cpu_ns"):
    return {id: recording.total(column, "command", id) for id in recording.ids("command")}


def record_with_busy_time(folder, load):
    """Cgroup v1 shows the exact time. Elsewhere the `cpu` source has it, to its rounding."""
    exact = Path("/sys/fs/cgroup/cpuacct/cpuacct.usage")
    note = f"cat {exact} >>usage" if exact.exists() else ":"
    collect("-o", "r.csv", "--app", f"{note}; {load}; {note}", cwd=folder)
    recording = Recording(folder / "r.csv")
    if exact.exists():
        before, after = map(int, (folder / "usage").read_text().split())
        return recording, after - before
    states = ("user", "nice", "system")
    return recording, sum(recording.total(f"cpu_{state}_ns") for state in states)


def check_the_commands_add_up(recording, busy, first):
    used = commands(recording)
    print(f"commands / busy time: {sum(used.values()) / busy:.4f}")
    assert sum(used.values()) == approx(busy, rel=0.03)
    tasks = sum(recording.total(f"cpu_{state}_ns") for state in ("user", "nice", "system"))
    unsure = sum(recording.total(f"cpu_{state}_ns") for state in ("irq", "softirq", "steal"))
    assert tasks == approx(busy, abs=0.03 * busy + unsure)
    assert recording.total("process_cpu_ns", "service") == approx(sum(used.values()), rel=1e-3)
    assert recording.total("process_forks", "command") == approx(recording.total("forks"), 0.01, 5)
    # Others on this machine may be busier than the load.
    own = {facts(recording, id)["name"] for id in recording.ids("child")} - {"(other)"}
    assert max(own & used.keys(), key=used.get) == first
    assert "some short-lived processes" not in recording.skipped()


@needs_root
def test_under_a_parallel_build_the_commands_add_up_to_the_machine(tmp_path):
    build = (f"ls {PROJECT}/src/base/*.c | xargs -P 4 -n 1 {program('gcc')} -O2 -w -c "
             f"-D_GNU_SOURCE -DCOUNTERTOP_VERSION=0 -I{PROJECT}/src")
    check_the_commands_add_up(*record_with_busy_time(tmp_path, f"{build}; {build}"), "cc1")


@needs_root
def test_under_1000_commands_a_second_they_add_up_to_the_machine(tmp_path):
    guest.compile_static(LOAD, tmp_path / "starter", "amd64")
    (tmp_path / "brief").symlink_to("starter")
    recording, busy = record_with_busy_time(
        tmp_path, "./starter spawn 5000 1000 ./brief burn 1000 >spawned")
    check_the_commands_add_up(recording, busy, "brief")
    assert commands(recording, "process_exits")["brief"] == approx(5000, abs=20)
    spawned_ns = int((tmp_path / "spawned").read_text().split()[0])
    assert commands(recording)["brief"] == approx(spawned_ns, rel=0.03)


@needs_root
def test_a_tick_that_is_held_up_gives_no_thread_more_than_its_time(tmp_path):
    guest.compile_static(LOAD, tmp_path / "spinner", "amd64")
    hold_up = [program("strace"), "-o", "trace", "-P", "/proc/loadavg", "-e", "trace=pread64",
               "-e", "inject=pread64:delay_exit=300ms:when=3"]
    run(*hold_up, COLLECT, "-i", "0.5", "-o", "r.csv", "--sources", "cpu,top", "--app",
        "./spinner burn 2000000", cwd=tmp_path)
    rows = Recording(tmp_path / "r.csv").select("command", "spinner")[:4]
    assert rows[1]["dt_ns"] > 0.7e9
    assert max(row["process_cpu_ns"] / row["dt_ns"] for row in rows) < 1.1


GUEST = """
cd /sys/fs/cgroup; echo +memory >cgroup.subtree_control
mkdir pod; echo +memory >pod/cgroup.subtree_control; echo 32M >pod/memory.max
inner=pod/$(printf %064d 7); cd /out
for name in brief glutton hog naps; do ln -s load /bin/$name; done
collect -q -i 1h -o r.csv --sources top --cid all & collector=$!
until grep -qs ^time, r.csv; do sleep 0.1; done
load spawn 40 0 /bin/brief burn 20000 >spawned
mkdir /sys/fs/cgroup/$inner
! sh -c "echo \\$\\$ >/sys/fs/cgroup/$inner/cgroup.procs; exec glutton eat 100"
sleep 0.2; cp /sys/fs/cgroup/$inner/cpu.stat .; rmdir /sys/fs/cgroup/$inner
echo 1 >/proc/sys/vm/overcommit_memory
! hog eat 400
cat /proc/uptime >uptimes; : >done; naps naps >>done & napper=$!
until [ $(wc -l <done) = 70 ]; do sleep 0.3; done
cat /proc/uptime >>uptimes; sleep 0.3; cat /proc/$napper/task/*/schedstat >schedstats
kill $collector; wait $collector
"""


@pytest.mark.parametrize("kernel", ["6.1", "6.12"])
def test_a_guest_names_victims_under_cgroup_v2_and_counts_no_sleep_as_waiting(tmp_path, kernel):
    load = guest.compile_static(LOAD, tmp_path / "load", "amd64")
    out = guest.boot(tmp_path, GUEST, {"bin/load": load}, arch="amd64", kernel=kernel, cpus=2,
                     memory_mb=256).out
    recording = Recording(out / "r.csv")
    assert not recording.skipped()
    spawned_ns = int((out / "spawned").read_text().split()[0])
    assert commands(recording)["brief"] == approx(spawned_ns, rel=0.03)

    container = f"/pod/{7:064}"
    glutton, hog = (line[2:] for line in recording.lines("oom_kill"))
    assert glutton[:3] + glutton[4:] == ["glutton", container, "/pod", str(32 << 20)]
    assert int(glutton[3]) == approx(32 << 20, rel=0.1)
    assert hog[:3] + hog[4:] == ["hog", "/", "machine", ""]
    row, = recording.select("cgroup", container)
    assert row["cgroup_oom_kills"] == 1
    used_us = int((out / "cpu.stat").read_text().split()[1])
    assert row["cgroup_cpu_ns"] == approx(used_us * 1000, rel=0.05)

    # Each of the 70 threads sleeps for 4 s of its life.
    began, ended = (float(line.split()[0]) for line in (out / "uptimes").open())
    awake_ns = 70 * (ended - began - 4) * 1e9
    waited_ns = commands(recording, "process_wait_ns")["naps"]
    counted_ns = sum(int(line.split()[1]) for line in (out / "schedstats").open())
    print(f"waits: ours {waited_ns}, the kernel's {counted_ns}, time awake {awake_ns}")
    assert 0 < waited_ns < min(awake_ns, counted_ns * 1.01)
    if kernel == "6.1":  # where the kernel's own count is right
        assert waited_ns == approx(counted_ns, rel=0.01)


PULSES = """
sleep 3  # for the kernel's own work after the boot
for offset in 1000 3000; do
    head -1 /proc/stat >stat.$offset
    collect -q --sources {} -o $offset.csv --app "load pulse 500 4000 $offset 1200 >used.$offset"
    head -1 /proc/stat >>stat.$offset
done"""


@pytest.mark.parametrize("kernel, options, sources", [("6.1", "", "cpu"),
                                                      ("6.12", "nohz=off", "cpu,top")])
def test_cpu_utilization_is_right_where_no_tick_or_each_finds_the_load(tmp_path, kernel, options,
                                                                       sources):
    """By the measured idle time, and where that is sampled too, by the tasks' clocks."""
    files = {"bin/load": guest.compile_static(LOAD, tmp_path / "load")}
    out = guest.boot(tmp_path, PULSES.format(sources), files, kernel=kernel,
                     kernel_options=options).out
    for offset in (1000, 3000):
        used_ns = int((out / f"used.{offset}").read_text().split()[0])
        before, after = (int(line.split()[1]) for line in (out / f"stat.{offset}").open())
        assert (after - before) * 1e7 != approx(used_ns, rel=0.5)
        share = 100 * used_ns / Recording(out / f"{offset}.csv").total("dt_ns")
        postprocess(f"{offset}.csv", "--formats=none", "--fail-if",
                    f"abs(cpu_utilization - {share}) > 1.5", cwd=out)


def test_a_cpu_is_not_busy_while_it_is_offline_within_an_interval(tmp_path):
    online = "/sys/devices/system/cpu/cpu1/online"
    script = (f"collect -q --sources cpu --cpu -i 1h -o r.csv "
              f"--app 'echo 0 >{online}; sleep 1; echo 1 >{online}; sleep 1'")
    row, = Recording(guest.boot(tmp_path, script, cpus=2).out / "r.csv").select("cpu", "cpu1")
    assert row["cpu_user_ns"] + row["cpu_system_ns"] < 0.1e9 < row["cpu_idle_ns"]


@needs_root
def test_a_pod_with_its_own_pids_and_two_capabilities_sees_the_hosts_processes(tmp_path):
    for name in ("proc", "sys"):
        (tmp_path / "host" / name).mkdir(parents=True)
    pod = (f"mount --rbind /proc host/proc; mount --rbind /sys host/sys; "
           f"exec unshare -pf --mount-proc setpriv --bounding-set -all,+bpf,+perfmon "
           f"{COLLECT} -q --root host -i 0.2 -t 0.6 -o r.csv")
    script = (f"for i in $(seq 1000); do /bin/true; [ -e done ] && break; sleep 0.01; done & "
              f"unshare -m sh -ec '{pod}'; touch done; wait")
    run("sh", "-c", script, cwd=tmp_path)
    recording = Recording(tmp_path / "r.csv")
    assert not [name for name in recording.skipped() if "processes" in name]
    running = len([name for name in os.listdir("/proc") if name.isdigit()])
    assert recording.total("process_member_count", "service") / 3 == approx(running, rel=0.5)
    assert recording.total("process_exits", "command") > 0


@needs_root
@pytest.mark.parametrize("way", ["plain user", "Linux 3.10"])
def test_without_bpf_it_reads_proc_and_says_what_it_misses(tmp_path, way):
    guest.compile_static(LOAD, tmp_path / "worker", "amd64")
    run(program("gcc"), PROJECT / "tests/faults/old_kernel.c", "-o", tmp_path / "old_kernel")
    (tmp_path / "collect").write_bytes(COLLECT.read_bytes())
    for path in (tmp_path, tmp_path / "collect"):
        path.chmod(0o777)
    prefix = ["./old_kernel"] if way == "Linux 3.10" else [
        program("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
    run(*prefix, "./collect", "-i", "0.05", "-o", "r.csv", "--app",
        "timeout 60 ./worker threads heavy light", cwd=tmp_path)
    recording = Recording(tmp_path / "r.csv")
    assert any("short-lived processes" in name for name in recording.skipped())
    assert recording.total("app_cpu_ns") == approx(160e6, rel=0.2)
    assert "(other)" in recording.ids("command") and recording.ids("service")
    names = {scope: {facts(recording, id)["name"] for id in recording.ids(scope)}
             for scope in ("child", "thread")}
    assert "worker" in names["child"] and "heavy" in names["thread"]
