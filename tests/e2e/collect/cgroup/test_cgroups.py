"""--cid and --cgroup on made-up nodes, whose files are laid out as the kernel's documents say."""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from support.counts import metric_series
from support.machine import write_tree
from support.programs import collect, needs_root, postprocess, program
from support.recording import Recording, write_recording
from support.targets import (CGROUP_MOUNT, cells, facts, hierarchies, in_cgroup, long_id,
                             made_up_node, own_cgroups, recorder_of)

V2 = {"sys/fs/cgroup/cgroup.controllers": "cpu io memory pids\n"}
POD = "/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice"
TASKS = "run/containerd/io.containerd.runtime.v2.task"


def using(path, microseconds=0):
    return in_cgroup(path, {"cpu.stat": f"usage_usec {microseconds}\n"})


def following(tmp_path, files, *arguments):
    node = made_up_node(tmp_path, files)
    return recorder_of(tmp_path, "--root", node, "--sources", "machine", *arguments)


def recorded(tmp_path, files, *arguments):
    with following(tmp_path, files, *arguments) as recorder:
        pass
    return recorder.recording()


@pytest.mark.parametrize("files, expected", [
    (V2 | in_cgroup("/a", {"cpu.max": "max 100000\n", "memory.max": "max\n",
                           "cpu.pressure": "some avg10=0.00 total=1\n", "memory.current": ""}),
     {"period_ns": 10**8, "cpu_some_ns": 0}),
    (in_cgroup("/a", {"cpu.cfs_quota_us": "-1\n"}, "cpu")
     | in_cgroup("/a", {"memory.limit_in_bytes": "9223372036854771712\n"}, "memory")
     | in_cgroup("/a", {"blkio.throttle.io_service_bytes": "Total 0\n"}, "blkio"), {})])
def test_no_limit_and_no_count_are_empty_and_never_zero(tmp_path, files, expected):
    assert cells(recorded(tmp_path, files, "--cgroup", "/a").select("cgroup")[0]) == expected


@pytest.mark.parametrize("text, read, written", [
    ("8:0\n8:16 rbytes=1 wbytes=2 rios=9 wios=9\n", 1, 2),
    ("8:0 8:16 rbytes=1 wbytes=2\n8:32 wbytes=20 rbytes=10\n", 11, 22),
    ("8:0 253:0 rbytes=7 wbytes=7\n8:16 rbytes=4 wbytes=4 cost.usage=3\n8:32 rbytes=4\n", 8, 7),
    ("253:0 8:16 rbytes=4 wbytes=4\n8:0 rbytes=4 wbytes=4\n", 8, 8),
    ("253:0 rbytes=5 wbytes=5\n253:1 rbytes=5 wbytes=5\n8:0 rbytes=5 wbytes=0\n", 5, 5)])
def test_io_belongs_to_the_last_device_named_and_stacked_devices_count_once(tmp_path, text, read,
                                                                            written):
    devices = {"sys/dev/block/253:0/dm/name": "root\n", "sys/dev/block/8:0/size": "1\n"}
    files = V2 | devices | in_cgroup("/a", {"io.stat": ""})
    with following(tmp_path, files, "--cgroup", "/a") as recorder:
        write_tree(tmp_path, in_cgroup("/a", {"io.stat": text}))
        row = recorder.sample("cgroup")["/a"]
    assert (row["cgroup_read_bytes"], row["cgroup_write_bytes"]) == (read, written)


def test_v1s_writes_are_empty_while_pages_wait_for_the_kernel_to_write_them(tmp_path):
    def state(written, dirty):
        text = f"8:0 Read 512\n8:0 Write {written}\n"
        return (in_cgroup("/a", {"blkio.throttle.io_service_bytes": text}, "blkio")
                | in_cgroup("/a", {"cpuacct.usage": "0\n"}, "cpuacct")
                | in_cgroup("/a", {"memory.stat": f"total_dirty {dirty}\n"}, "memory"))
    with following(tmp_path, state(0, 0), "--cgroup", "/a") as recorder:
        for written, dirty in (4096, 8192), (8192, 50 << 20), (9216, 0):
            write_tree(tmp_path, state(written, dirty))
            recorder.step()
    recording = recorder.recording()
    assert recording.series("cgroup_write_bytes", "cgroup")[:3] == [4096, None, 1024]
    assert "buffered writes" in recording.skipped()["writes of containers in some intervals"]


def test_modes_that_the_ticks_misjudged_are_shares_of_the_measured_time(tmp_path):
    rows = [{"t": t + 1, "scope": "cgroup", "id": "/a", "cgroup_cpu_ns": 4 * 10**8,
             "cgroup_user_ns": user * 10**7, "cgroup_system_ns": system * 10**7}
            for t, (user, system) in enumerate([(30, 9), (75, 25), (0, 0)])]
    series = metric_series(write_recording(tmp_path / "r.csv", rows), "cgroup")
    assert (series["cgroup_user"], series["cgroup_system"]) == ([30, 30, 40], [9, 10, 0])


def test_containers_of_every_runtime_and_driver_are_found_and_nothing_else(tmp_path):
    containers = [shape.format(long_id(shape)) for shape in (
        "/docker/{}", "/system.slice/docker-{}.scope", "/kubepods/burstable/pod1-2/{}",
        POD + "/cri-containerd-{}.scope", POD + "/crio-{}.scope", "/kubepods/pod3/crio-{}",
        "/system.slice/containerd.service/kubepods-pod1_2.slice:cri-containerd:{}",
        "/machine.slice/libpod-{}.scope", "/libpod_parent/libpod-{}",
        "/user.slice/user-1000.slice/user@1000.service/user.slice/libpod-{}.scope")]
    containers += [f"/libpod_parent/{long_id('pod')}/libpod-{long_id('in a pod')}"]
    containers += ["/default/by-ctr", "/by-runc"]
    others = [shape.format(long_id(shape)) for shape in (
        POD + "/crio-conmon-{}.scope", "/machine.slice/libpod-conmon-{}.scope", "/docker/f{}",
        "/system.slice/var-lib-docker-containers-{}-mounts-shm.mount", containers[0] + "/{}",
        "/default/other")]
    files = V2 | {f"{TASKS}/default/by-ctr/config.json": "", "run/runc/by-runc/state.json": ""}
    for path in containers + others:
        files |= using(path)
    assert sorted(recorded(tmp_path, files, "--cid", "all").ids("cgroup")) == sorted(containers)


def named_node():
    """Returns its files, and each container's facts by the cgroup's path."""
    files, expected = dict(V2), {}

    def add(name, shape, file, content, **known):
        id = long_id(name)
        text = content(id) if name == "torn" else json.dumps(content(id))
        files.update(using(shape.format(id)) | {file.format(id): text})
        if known.pop("shown", True):
            expected[shape.format(id)] = {"container_id": id, "name": name, **known}
    kubernetes = POD + "/cri-containerd-{}.scope"
    add("nginx", kubernetes, "var/log/containers/web-1_shop_nginx-{}.log", str, pod="web-1",
        namespace="shop")
    add("log-agent", kubernetes, "var/log/containers/web-1_shop_log-agent-{:.20}.log", str,
        pod="web-1", namespace="shop")
    add("pause", kubernetes, "unrelated", str, shown=False)
    add("coredns", kubernetes, TASKS + "/k8s.io/{}/config.json", lambda id: {"annotations": {
        "io.kubernetes.cri.container-type": "container", "io.kubernetes.cri.image-name": "dns:1",
        "io.kubernetes.cri.container-name": "coredns", "io.kubernetes.cri.sandbox-name": "dns-1",
        "io.kubernetes.cri.sandbox-namespace": "kube-system"}},
        pod="dns-1", namespace="kube-system", image="dns:1")
    crio = "run/containers/storage/overlay-containers/{}/userdata/config.json"
    for name, kind in (("etcd", "container"), ("POD", "sandbox")):
        add(name, POD + "/crio-{}.scope", crio, lambda id: {"annotations": {
            "io.kubernetes.cri-o.ContainerType": kind, "io.kubernetes.container.name": name,
            "io.kubernetes.pod.name": "etcd-0", "io.kubernetes.pod.namespace": "kube-system"}},
            pod="etcd-0", namespace="kube-system", shown=kind == "container")
    add("redis", "/docker/{}", "var/lib/docker/containers/{}/config.v2.json",
        lambda id: {"Name": "/redis", "Config": {"Image": "redis:7"}}, image="redis:7")
    add("db", "/machine.slice/libpod-{}.scope",
        "var/lib/containers/storage/overlay-containers/containers.json",
        lambda id: [{"id": "0", "names": ["other"]}, {"id": id, "names": ["db"]}])
    add("torn", "/docker/{}", "var/lib/docker/containers/{}/config.v2.json", lambda id: '{"Name')
    expected[f"/docker/{long_id('torn')}"]["name"] = long_id("torn")[:12]
    return files, expected


def test_names_come_from_the_kubelets_and_the_runtimes_files(tmp_path):
    files, expected = named_node()
    recording = recorded(tmp_path, files, "--cid", "all")
    assert {id: facts(recording, id) for id in recording.ids("cgroup")} == expected


def test_a_containers_names_stay_text_and_steer_no_path(tmp_path):
    name, id = '=../`touch x`@a,"#\x1b\n', long_id("odd")
    labels = {"io.kubernetes.pod.name": name}
    files = V2 | using(f"/docker/{id}") | {f"var/lib/docker/containers/{id}/config.v2.json":
                                           json.dumps({"Name": name, "Config": {"Labels": labels}})}
    with following(tmp_path / "node", files, "--cid", "all") as recorder:
        write_tree(tmp_path / "node", using(f"/docker/{id}", 500))
    shown = r'''=../`touch x`@a,"#\x1b\x0a'''
    assert facts(recorder.recording(), f"/docker/{id}") == {
        "container_id": id, "name": f"'{shown}", "pod": f"'{shown}"}
    assert shown in collect("--root", tmp_path / "node", "--check", "--cid", "all").stdout
    (tmp_path / "out").mkdir()
    assert "\x1b" not in postprocess(recorder.output, cwd=tmp_path / "out").stdout
    assert any("`touch x`@a" in chart.read_text() for chart in tmp_path.glob("out/*/*.svg"))
    assert {path.name for path in tmp_path.iterdir()} == {"node", "out"}
    assert not list(tmp_path.rglob("x"))


@pytest.mark.parametrize("arguments, names", [
    (["--cid", "redis,db"], "db redis"), (["--cid=" + long_id("etcd")[:5]], "etcd"),
    (["--cid", long_id("nginx")], "nginx"), (["--cid", "web-1"], "log-agent nginx"),
    (["--cid", "shop/web-1/nginx,kube-system/etcd-0"], "etcd nginx"),
    (["--cid", "web-1,dns-1,etcd,redis,db"], "coredns db etcd log-agent nginx redis"),
    (["--cid", "all", "--cid-name", "web-*,redis,!log-*"], "nginx redis"),
    (["--cid", "all", "--cid-namespace", "kube-*"], "coredns etcd"),
    (["--cid", "--cid-namespace", "*,!kube-system"], "log-agent nginx")])
def test_containers_are_chosen_by_id_name_pod_or_filter(tmp_path, arguments, names):
    recording = recorded(tmp_path, named_node()[0], *arguments)
    assert sorted(facts(recording, id)["name"] for id in recording.ids("cgroup")) == names.split()


@pytest.mark.parametrize("arguments, status, message", [
    (["--cid", "reddis"], 1, 'has the id or name "reddis". Did you mean redis?'),
    (["--cid", "abc"], 1, '"abc" starts both abc'),
    (["--cid", "shop/web"], 1, "no running container has"),
    (["--cgroup", "/absent"], 1, "there is no cgroup /absent"),
    (["--cgroup", "/docker/../.."], 2, "has . or .. in it"),
    (["--cid="], 2, "the list is empty"), (["--cid-name", "x"], 2, "nothing to filter"),
    (["--cid", "all", "--cid", "redis"], 2, "more than one form")])
def test_a_wrong_choice_is_explained(tmp_path, arguments, status, message):
    twins = using("/docker/abc" + "0" * 61) | using("/docker/abc" + "1" * 61)
    made_up_node(tmp_path, named_node()[0] | twins)
    done = collect("--root", tmp_path, "-o", tmp_path / "r.csv", *arguments, status=status)
    assert message in done.stderr
    assert not (tmp_path / "r.csv").exists()


def test_a_bare_cid_waits_for_containers_and_follows_those_that_come(tmp_path):
    with following(tmp_path, V2, "--cid") as recorder:
        assert recorder.sample("cgroup") == {}
        path = f"/docker/{long_id('late')}"
        write_tree(tmp_path, using(path, 70))
        assert recorder.sample("cgroup")[path]["cgroup_cpu_ns"] == 70000


def test_a_bare_cid_takes_five_at_the_start_and_a_later_one_too(tmp_path):
    paths = sorted(f"/docker/{long_id(str(number))}" for number in range(8))
    files = V2 | {name: text for path in paths[:7] for name, text in using(path).items()}
    with following(tmp_path, files, "--cid") as recorder:
        write_tree(tmp_path, using(paths[7]))
        assert sorted(recorder.sample("cgroup")) == paths[:5] + paths[7:]


@pytest.mark.parametrize("files", [
    V2 | in_cgroup("/a", {"cpu.stat": "usage_usec 5\nuser_usec 5\nsystem_usec 0\n"}),
    V2 | in_cgroup("/a", {"cpu.stat": "usage_usec 5\nnr_periods 0\nnr_throttled 0\n"}),
    in_cgroup("/a", {"cpuacct.usage": "5\n"}, "cpuacct")], ids=["off", "unlimited", "v1"])
def test_a_container_with_no_limit_was_never_throttled(tmp_path, files):
    with following(tmp_path / "node", files, "--cgroup", "/a") as recorder:
        pass
    for gate, status in (("cgroup_throttled > 20", 0), ("cgroup_throttled == 0", 3)):
        postprocess(recorder.output, "--formats=csv", "--fail-if", gate, cwd=tmp_path,
                    status=status)


def test_under_crun_the_limit_and_the_throttling_are_one_level_down(tmp_path):
    def files(n):
        return (in_cgroup(scope, {"cpu.stat": f"usage_usec {9 * n}\nthrottled_usec {n}\n",
                                  "cpu.max": "max 100000\n"}) |
                in_cgroup(f"{scope}/container", {
                    "cpu.stat": f"usage_usec {9 * n}\nthrottled_usec {40 * n}\n",
                    "cpu.max": "20000 100000\n"}))
    scope = f"/machine.slice/libpod-{long_id('a')}.scope"
    with following(tmp_path, V2 | files(1), "--cid", "all") as recorder:
        write_tree(tmp_path, files(2))
    row, = recorder.recording().select("cgroup")
    assert (row["id"], row["cgroup_throttled_ns"], row["cgroup_quota_ns"]) == (scope, 40000, 2e7)


@pytest.mark.parametrize("hierarchy, key", [("", "workingset_refault_file"),
                                            ("", "workingset_refault"),
                                            ("memory", "total_workingset_refault_file")])
def test_refaults_and_the_limit_on_tasks_are_read(tmp_path, hierarchy, key):
    def files(n):
        stat = f"workingset_refault_anon {99 * n}\n{key} {7 * n}\n"
        return (in_cgroup("/a", {"memory.stat": stat}, hierarchy) |
                in_cgroup("/a", {"pids.max": "64\n", "pids.events": f"max {3 * n}\n"},
                          hierarchy and "pids"))
    with following(tmp_path, files(1) | ({} if hierarchy else V2), "--cgroup", "/a") as recorder:
        write_tree(tmp_path, files(2))
    assert cells(*recorder.recording().select("cgroup")) == {
        "refaults": 7, "task_limit": 64, "refused_forks": 3}


def test_a_limit_that_is_first_set_during_the_run_is_seen(tmp_path):
    with following(tmp_path, V2 | using("/a"), "--cgroup", "/a") as recorder:
        recorder.step()
        write_tree(tmp_path, in_cgroup("/a", {"cpu.max": "20000 100000\n"}))
        quotas = [recorder.sample("cgroup")["/a"]["cgroup_quota_ns"] for _ in range(8)]
    assert quotas[-1] == 20 * 10**6


def test_a_container_is_followed_by_name_through_a_restart_whose_name_comes_late(tmp_path):
    def link(run):
        return {f"var/log/containers/web-1_shop_nginx-{long_id(run)}.log": ""}
    old, new = (f"{POD}/cri-containerd-{long_id(run)}.scope" for run in ("old", "new"))
    with following(tmp_path, V2 | using(old) | link("old"), "--cid", "nginx") as recorder:
        write_tree(tmp_path, using(new, 5))
        shutil.rmtree(f"{tmp_path}/sys/fs/cgroup{old}")
        assert recorder.sample("cgroup") == {}
        write_tree(tmp_path, using(new, 700) | link("new"))
        assert recorder.sample("cgroup")[new]["cgroup_cpu_ns"] == 700000
        write_tree(tmp_path, using(new, 900))
        assert recorder.sample("cgroup")[new]["cgroup_cpu_ns"] == 200000


def test_a_cgroup_that_is_made_again_under_its_path_starts_from_zero(tmp_path):
    with following(tmp_path, V2 | using("/a", 10), "--cgroup", "/sys/fs/cgroup/a") as recorder:
        (tmp_path / "sys/fs/cgroup/a").rename(tmp_path / "removed")
        write_tree(tmp_path, using("/a", 25))
        assert recorder.sample("cgroup")["/a"]["cgroup_cpu_ns"] == 25000


def test_what_the_descriptor_budget_leaves_out_is_named_and_gets_its_turn(tmp_path):
    files = V2 | using("/a") | using("/b") | using("/c", 50)
    with following(tmp_path, files, "--cgroup", "/a,/b,/c", "--max-descriptors", 2) as recorder:
        assert list(recorder.sample("cgroup")) == ["/a", "/b"]
        assert "Raise --max-descriptors" in recorder.recording().skipped()["cgroup /c"]
        shutil.rmtree(tmp_path / "sys/fs/cgroup/a")
        assert recorder.sample("cgroup")["/c"]["cgroup_cpu_ns"] is None
        assert recorder.sample("cgroup")["/c"]["cgroup_cpu_ns"] == 0


def test_check_lists_the_containers(tmp_path):
    made_up_node(tmp_path, named_node()[0])
    listing = collect("--root", tmp_path, "--check", "--cid", "all").stdout
    assert f"{long_id('nginx')[:12]}  shop/web-1/nginx  {POD}" in listing


def live_folders(path):
    return [Path(f"{mount}{path}") for mount in hierarchies()
            if mount.name in ("cpuacct", "cpu,cpuacct", "perf_event", "unified", CGROUP_MOUNT.name)]


@needs_root
def test_memory_and_descriptors_are_as_they_were_after_2000_short_lived_cgroups(tmp_path):
    def churn(number):
        paths = [f"{parent}/{long_id(f'{number} {i}')}" for i in range(100)]
        folders = [folder for path in paths for folder in live_folders(path)]
        for folder in folders:
            folder.mkdir(parents=True)
        recorder.step()
        busy = open_files()
        for folder in folders:
            folder.rmdir()
        recorder.step()
        return busy

    def open_files():
        return len(os.listdir(f"/proc/{recorder.process.pid}/fd"))

    def heap_kb():
        status = Path(f"/proc/{recorder.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s*(\d+)", status)[1])
    # An allocator's caches hold freed blocks for a while, which would hide a small leak.
    uncached = ["env", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0",
                "ASAN_OPTIONS=quarantine_size_mb=0:thread_local_quarantine_size_kb=0"]
    with own_cgroups() as parent, recorder_of(
            tmp_path, "--sources", "perf", "--cpus", 0, "--cid", "all", "--cid-name", "!?*",
            prefix=uncached) as recorder:
        descriptors = open_files()
        for number in (-2, -1):
            assert churn(number) > descriptors + 500
        heap = heap_kb()
        for number in range(20):
            churn(number)
        assert open_files() == descriptors
        assert heap_kb() <= heap + 32
    assert len([id for id in Recording(recorder.output).ids("cgroup") if parent in id]) == 2200


@needs_root
def test_a_cgroup_beyond_the_budget_for_counters_keeps_its_files(tmp_path):
    with own_cgroups() as parent:
        for folder in live_folders(parent):
            folder.mkdir()
        without_bpf = [program("setpriv"), "--bounding-set=-bpf,-sys_admin"]
        with recorder_of(tmp_path, "--sources", "perf", "--cgroup", parent,
                         "--max-descriptors", 16, prefix=without_bpf) as recorder:
            row = recorder.sample("cgroup")[parent]
    assert (row["cgroup_cpu_ns"], row["cpu-clock"]) == (0, None)
    assert "the budget of 16" in recorder.recording().skipped()[f"perf events of cgroup {parent}"]
