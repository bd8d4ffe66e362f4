"""Real containers under runc, against their cgroups' own files and against perf stat."""
import contextlib
import csv
import json
import subprocess
import sys
import time

import pytest
from pytest import approx

from support import guest
from support.programs import collect, needs_root, program, run, wait_until
from support.recording import Recording
from support.targets import (CGROUP_MOUNT, recorder_of, Runc, cgroup_cpu_ns, facts, long_id,
                             made_up_node, own_cgroups)

SPIN = "while :; do :; done"
SPIN_AND_FORK = "while :; do /bin/true; i=0; while [ $((i += 1)) -lt 2000 ]; do :; done; done"


@pytest.fixture
def runc(tmp_path):
    with own_cgroups() as parent, Runc(tmp_path, parent) as runtime:
        yield runtime


def let_run(runc, name, ns):
    goal = cgroup_cpu_ns(runc.path(name)) + ns
    wait_until(lambda: cgroup_cpu_ns(runc.path(name)) > goal)


@contextlib.contextmanager
def perf_stat(folder, events, paths):
    """Gives a dict, which afterwards holds each count by event and path."""
    counts = {}
    with subprocess.Popen(
            [program("perf"), "stat", "-a", "-x,", "-o", folder / "perf.csv",
             "-e", ",".join(events), "--for-each-cgroup", ",".join(path[1:] for path in paths),
             "sh", "-c", "echo; cat"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE) as perf:
        assert perf.stdout.readline()
        yield counts
    for value, unit, event, path, *_ in filter(
            lambda row: len(row) > 4, csv.reader((folder / "perf.csv").open())):
        counts[event, f"/{path}"] = float(value) * (1e6 if unit == "msec" else 1)


@needs_root
def test_three_containers_agree_with_their_cgroups_and_with_perf_stat(runc, tmp_path):
    loads = {"light": 10, "middle": 20, "heavy": 40}
    events = ["cpu-clock", "context-switches", "page-faults"]
    for name, percent in loads.items():
        runc.start(name, SPIN_AND_FORK, cpu_percent=percent)
    runc.each("pause", *loads)
    paths = [runc.path(name) for name in loads]
    before = {path: cgroup_cpu_ns(path) for path in paths}
    with perf_stat(tmp_path, events, paths) as counts, recorder_of(
            tmp_path, "--cid", ",".join(long_id(name)[:12] for name in loads)) as recorder:
        runc.each("resume", *loads)
        for _ in range(3):
            let_run(runc, "light", 0.08e9)
            recorder.step()
        runc.each("pause", *loads)
    recording = recorder.recording()
    for path, percent in zip(paths, loads.values()):
        used = cgroup_cpu_ns(path) - before[path]
        assert recording.total("cgroup_cpu_ns", "cgroup", path) == approx(used, rel=0.01)
        for event in events:
            assert recording.total(event, "cgroup", path) == approx(counts[event, path], rel=0.02)
        assert set(recording.series("cgroup_quota_ns", "cgroup", path)) == {percent * 10**6}
    assert recording.total("cgroup_throttled_periods", "cgroup", runc.path("light")) > 0


@needs_root
def test_containers_that_start_and_die_mid_run_lose_no_cpu_time(runc, tmp_path):
    runc.start("dies", SPIN, cpu_percent=40)
    runc.each("pause", "dies")
    dies, starts = runc.path("dies"), runc.path("starts")
    at_first = cgroup_cpu_ns(dies)
    with recorder_of(tmp_path, "--cid", "all") as recorder:
        runc.each("resume", "dies")
        runc.start("starts", SPIN, cpu_percent=40)
        totals = []
        for last in (False, False, True):
            let_run(runc, "starts", 0.15e9)
            runc.each("pause", "dies", "starts")
            totals.append({path: cgroup_cpu_ns(path) for path in (dies, starts)})
            if last:
                runc.remove("dies")
            recorder.step()
            runc.each("resume", *([] if last else ["dies", "starts"]))
        recorder.step()
        assert dies not in recorder.sample("cgroup")
    recording = recorder.recording()
    # The files of a new container count from its start. The ledger knows a removed one's end.
    assert recording.total("cgroup_cpu_ns", "cgroup", starts) == approx(totals[2][starts], rel=0.01)
    assert recording.total("cgroup_cpu_ns", "cgroup", dies) == approx(
        totals[2][dies] - at_first, rel=0.02)
    # Its counters open when it is found, and outlive it.
    first, *later = recording.series("cpu-clock", "cgroup", starts)
    assert first is None and sum(later) > 0.95 * (totals[2][starts] - totals[0][starts])
    last = recording.series("cpu-clock", "cgroup", dies)[2]
    assert last > 0.95 * (totals[2][dies] - totals[1][dies]) > 0


@needs_root
def test_a_container_that_lives_300_ms_between_two_ticks_has_its_cpu_time(runc, tmp_path):
    path = runc.path("brief")
    with recorder_of(tmp_path, "--cid", "all") as recorder:
        runc.start("brief", SPIN)
        time.sleep(0.3)
        run(*runc.command("kill", "brief", "KILL"))
        wait_until(lambda: '"stopped"' in run(*runc.command("state", "brief")).stdout)
        used = cgroup_cpu_ns(path)
        runc.remove("brief")
        recorder.step()
    recording = recorder.recording()
    assert recording.total("cgroup_cpu_ns", "cgroup", path) == approx(used, rel=0.05)
    assert facts(recording, path)["container_id"] == long_id("brief")


@needs_root
def test_a_container_has_the_bytes_and_retransmits_of_its_own_network(runc, tmp_path):
    def inside(*command):
        return run(program("nsenter"), "-n", "-t", pid, *command).stdout

    def truth():
        names, values = map(str.split, inside("grep", "^Tcp:", "/proc/net/snmp").splitlines())
        link, = json.loads(inside(program("ip"), "-s", "-j", "link", "show", "out"))
        peer, = json.loads(inside(program("ip"), "-s", "-j", "link", "show", "in"))
        sent = link["stats64"]["tx"]["bytes"] + peer["stats64"]["tx"]["bytes"]
        return int(values[names.index("RetransSegs")]), sent
    runc.start("net", "sleep 600")
    pid = json.loads(run(*runc.command("state", "net")).stdout)["pid"]
    # Both ends of the link are inside. Nothing answers at 10.9.0.2, so the SYNs are sent again.
    inside("sh", "-ec", """echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6 || true
        ip link add out type veth peer name in; ip link set in up; ip link set out up
        ip address add 10.9.0.1/24 dev out; ip neigh add 10.9.0.2 lladdr 2:0:0:0:0:2 dev out""")
    before = truth()
    with recorder_of(tmp_path, "--cid", long_id("net")) as recorder:
        inside(sys.executable, "-c",
               "import socket, time\nall = [socket.socket() for _ in range(20)]\n"
               "for each in all: each.setblocking(False); each.connect_ex(('10.9.0.2', 80))\n"
               "time.sleep(1.5)")
    row, = recorder.recording().select("cgroup")
    retransmits, sent = (after - earlier for after, earlier in zip(truth(), before))
    assert row["cgroup_tcp_retransmits"] == retransmits >= 20
    assert row["cgroup_net_tx_bytes"] == sent > 0


@needs_root
def test_bare_cid_picks_the_five_of_seven_that_are_busiest_now(runc, tmp_path):
    runc.start("was-busy", SPIN)
    let_run(runc, "was-busy", 0.5e9)
    runc.each("pause", "was-busy")
    runc.start("idle", "sleep 600")
    busy = [f"busy-{number}" for number in range(5)]
    for name in busy:
        runc.start(name, SPIN, cpu_percent=20)
    # A view of just these seven, in case that this machine runs containers of its own.
    view = made_up_node(tmp_path / "view", {}) / "sys/fs/cgroup"
    hierarchy = "cpuacct" if (CGROUP_MOUNT / "cpuacct").exists() else ""
    view.mkdir(parents=True)
    (view / (hierarchy or "unified")).symlink_to(f"{CGROUP_MOUNT}/{hierarchy}{runc.parent}")
    collect("--root", tmp_path / "view", "--cid", "-t", "0.05", "-o", tmp_path / "r.csv")
    recording = Recording(tmp_path / "r.csv")
    assert {facts(recording, id)["container_id"] for id in recording.ids("cgroup")} == set(
        map(long_id, busy))


COUNTED_LOOP = """
int main(void) {
    long turns = 20000000;
    __asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
}"""

DISK_MODULES = ("virtio_ring", "virtio", "virtio_mmio", "virtio_blk")
GUEST_PRELUDE = "".join(f"insmod /{name}.ko\n" for name in DISK_MODULES) + """
inside() (exec sh -c 'for file in $0/cgroup.procs */$0/cgroup.procs; do
    [ ! -e $file ] || echo $$ >$file; done; exec "$@"' "$@")
start() {
    collect -q -i 1h -o /out/r.csv --sources perf --events instructions --all-user --cgroup $1 &
    collector=$!
    until grep -qs ^time, /out/r.csv; do sleep 0.05; done
}
stop() { kill $collector; wait $collector; }
use_disk() {
    inside $1 dd if=/dev/zero of=/dev/vda bs=64k count=32 oflag=direct
    inside $1 dd if=/dev/vda of=/sink bs=64k count=16 iflag=direct
}
overeat() { ! inside $1 dd if=/dev/zero of=/sink bs=16M count=1; }
"""


def in_guest(folder, script):
    """An Arm guest with a counting PMU, a disk, and `loop`, which runs 40 million instructions."""
    (folder / "loop.c").write_text(COUNTED_LOOP)
    (folder / "disk").write_bytes(bytes(4 << 20))
    kernel = guest.kernel_package("arm64", "6.1")
    files = {module.name: module for name in DISK_MODULES for module in kernel.rglob(f"{name}.ko")}
    files["bin/loop"] = guest.compile_static(folder / "loop.c", folder / "loop")
    return guest.boot(folder, GUEST_PRELUDE + script, files, qemu_options=[
        "-drive", f"file={folder}/disk,if=none,format=raw,id=disk",
        "-device", "virtio-blk-device,drive=disk"]).out


def test_cgroup_v1_with_its_own_perf_event_hierarchy_is_read_from_a_real_kernel(tmp_path):
    out = in_guest(tmp_path, """
        mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup
        for name in cpuacct memory blkio perf_event; do
            mkdir $name; mount -t cgroup -o $name none $name; mkdir $name/job $name/free
        done
        echo 8M >memory/job/memory.limit_in_bytes
        for way in read write; do
            echo $(cat /sys/block/vda/dev) 1000000 >blkio/job/blkio.throttle.${way}_iops_device
        done
        start /job,/free
        loop & inside job loop; wait $!
        use_disk job; use_disk free; overeat job
        stop; cp cpuacct/job/cpuacct.usage /out""")
    job, free = (Recording(out / "r.csv").select("cgroup", id)[0] for id in ("/job", "/free"))
    assert free["cgroup_write_bytes"] in (None, 32 << 16)  # uncounted in some kernels, but never 0
    assert 40e6 < job["instructions"] < 40.4e6
    assert job["cgroup_cpu_ns"] == int((out / "cpuacct.usage").read_text()) > 40e6
    assert (job["cgroup_write_bytes"], job["cgroup_reads"]) == (32 << 16, 16)
    assert (job["cgroup_memory_limit_bytes"], job["cgroup_oom_kills"]) == (8 << 20, 1)


def test_under_cgroup_v1_a_containers_buffered_writes_come_from_the_ledger(tmp_path):
    out = in_guest(tmp_path, """
        mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup
        for name in cpuacct memory blkio; do
            mkdir $name; mount -t cgroup -o $name none $name; mkdir $name/job
        done
        exec 3</dev/vda  # or its last closing would write the pages
        collect -q -i 1h -o /out/r.csv --sources top --cgroup /job & collector=$!
        until grep -qs ^time, /out/r.csv; do sleep 0.05; done
        inside job dd if=/dev/zero of=/dev/vda bs=64k count=48 conv=notrunc
        sleep 3; stop; cp blkio/job/blkio.throttle.io_service_bytes /out/counted""")
    assert (out / "counted").read_text().split()[-2:] == ["Total", "0"]
    row, = Recording(out / "r.csv").select("cgroup")
    assert (row["cgroup_write_bytes"], row["cgroup_writes"]) == (48 << 16, None)


def test_cgroup_v2_and_a_cgroups_instructions_are_read_from_a_real_kernel(tmp_path):
    out = in_guest(tmp_path, """
        cd /sys/fs/cgroup
        echo +cpu +memory +io +pids >cgroup.subtree_control
        mkdir counted greedy doomed
        echo 5000 20000 >counted/cpu.max
        echo 8M | tee greedy/memory.max >doomed/memory.max
        start /counted,/greedy,/doomed
        loop & inside counted loop; wait $!
        use_disk greedy; inside greedy dd if=/dev/zero of=/tmp/held bs=1M count=2
        overeat greedy; overeat doomed; sleep 0.1; rmdir doomed
        sleep 3  # for the kernel to flush its statistics
        stop
        cp counted/cpu.stat counted/cpu.pressure greedy/memory.current greedy/memory.events /out""")
    counted, greedy, doomed = (Recording(out / "r.csv").select("cgroup", id)[0]
                               for id in ("/counted", "/greedy", "/doomed"))

    def keyed(name):
        return {key: int(value) for key, value in map(str.split, (out / name).open())}
    # Two instructions a turn, and a little for the shell. The loop outside is not in it.
    assert 40e6 < counted["instructions"] < 40.1e6
    stat = keyed("cpu.stat")
    assert counted["cgroup_cpu_ns"] == stat["usage_usec"] * 1000 > 40e6
    assert counted["cgroup_throttled_periods"] == stat["nr_throttled"] > 0
    assert counted["cgroup_throttled_ns"] == stat["throttled_usec"] * 1000
    assert (counted["cgroup_quota_ns"], counted["cgroup_period_ns"]) == (5 * 10**6, 20 * 10**6)
    waited_us = int((out / "cpu.pressure").read_text().split()[4].removeprefix("total="))
    assert counted["cgroup_cpu_some_ns"] == waited_us * 1000 > 0

    assert greedy["cgroup_memory_limit_bytes"] == 8 << 20
    assert greedy["cgroup_memory_bytes"] == approx(int((out / "memory.current").read_text()), 0.1)
    assert greedy["cgroup_cache_bytes"] == approx(2 << 20, rel=0.1)
    assert greedy["cgroup_memory_limit_hits"] == keyed("memory.events")["max"] > 0
    assert (greedy["cgroup_write_bytes"], greedy["cgroup_writes"]) == (32 << 16, 32)
    assert (greedy["cgroup_read_bytes"], greedy["cgroup_reads"]) == (16 << 16, 16)
    assert greedy["cgroup_oom_kills"] == 1
    assert doomed["cgroup_oom_kills"] == 1
