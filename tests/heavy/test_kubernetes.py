"""k8s/ against a real control plane, and its pod's spec under a real containerd."""
import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from support.kubernetes import ControlPlane, Node, Sandbox
from support.programs import PROJECT, needs_root, postprocess, program, run, wait_until
from support.recording import Recording
from support.targets import Runc, facts, long_id, own_cgroups

pytestmark = needs_root
NODE = "node-7"


@pytest.fixture(scope="module")
def pods(tmp_path_factory):
    """The pod that each kustomization makes on a tainted node."""
    with Sandbox(tmp_path_factory.mktemp("plane")) as sandbox:
        plane = ControlPlane(sandbox)
        plane.kubectl("apply", "-f", "-", input=json.dumps({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": NODE, "labels": {"kubernetes.io/os": "linux"}},
            "spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}))
        made = {name: plane.pod_from(PROJECT / name)
                for name in ("k8s", "k8s/privileged", "k8s/s3")}
        elsewhere = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "elsewhere"},
                     "spec": made["k8s"]["spec"]}
        refusal = plane.kubectl("create", "-f", "-", input=json.dumps(elsewhere), status=1).stderr
    return made | {"refusal": refusal}


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("node")) as sandbox:
        yield Node(sandbox, NODE)


def test_pod_security_lets_the_daemonset_make_its_pod_and_only_in_its_namespace(pods):
    assert "violates PodSecurity" in pods["refusal"]
    assert pods["k8s"]["metadata"]["namespace"] == "countertop"
    assert NODE in json.dumps(pods["k8s"]["spec"]["affinity"])
    arguments = pods["k8s/s3"]["spec"]["containers"][0]["args"]
    assert {"--outcsv=$(S3_URL)", "--spool=/recordings"} < set(arguments)


def test_the_image_is_small_and_its_uploader_runs(node, pods):
    assert node.image_bytes < 32e6
    image = pods["k8s"]["spec"]["containers"][0]["image"]
    with own_cgroups() as parent:
        assert "Usage" in node.ctr("run", "--rm", f"--cgroup={parent}/ship", image, "ship",
                                   "countertop-ship", "--help").stdout


def probe(pid, container):
    """As the kubelet would, from the pod's own network."""
    ask = container["livenessProbe"]["httpGet"]
    port, = (port["containerPort"] for port in container["ports"] if port["name"] == ask["port"])
    script = (f"import http.client as c; h = c.HTTPConnection('127.0.0.1', {port}); "
              f"h.request('GET', '{ask['path']}'); print(h.getresponse().status)")
    inside = [program("nsenter"), "-t", pid, "-n"]
    return run(*inside, sys.executable, "-c", script, status=None).stdout


@pytest.mark.parametrize("overlay", ["k8s", "k8s/privileged"])
def test_the_pod_records_the_host_and_not_itself(node, pods, overlay, tmp_path):
    pod, recordings = pods[overlay], node.host_path("/var/lib/countertop")
    earlier = set(recordings.rglob("*.csv*"))
    (node.host_path("/var/log/containers") / f"web-1_shop_app-{long_id('app')}.log").touch()
    with own_cgroups() as parent, Runc(tmp_path, f"{parent}/kubepods") as runc:
        runc.start("app", "while :; do :; done", cpu_percent=10)
        runc.start("pause", "sleep 600")
        with node.run_pod(pod, f"{parent}/pod") as pid:
            wait_until(lambda: probe(pid, pod["spec"]["containers"][0]) == "200\n")
            segment, = wait_until(lambda: set(recordings.rglob("*.csv")))
            wait_until(lambda: os.kill(pid, signal.SIGUSR1) or ",system,," in segment.read_text()
                       and Recording(segment).total("cgroup_cpu_ns", "cgroup", runc.path("app")))
            status = Path(f"/proc/{pid}/status").read_text()
            archive = node.ctr("task", "exec", "--exec-id=copy", "pod",
                               "tar", "-C", "/recordings", "-c", ".", status=None).stdout
            assert segment.name in archive and "# countertop,1" in archive
    finished, = set(recordings.rglob("*.csv*")) - earlier
    run(program("zstd"), "-d", finished, "-o", tmp_path / "segment.csv")
    recording = Recording(tmp_path / "segment.csv")

    assert recording.lines("end")[0][1] == "SIGTERM"
    assert recording.value("host") == NODE
    in_use = set(re.findall(r"(\S+): *[1-9]", Path("/proc/1/net/dev").read_text()))
    assert {"lo"} | set(recording.ids("net")) >= in_use  # the pod's own network has only lo
    assert recording.series("cpus")[-1] == os.cpu_count()
    assert recording.total("cpu-clock") == pytest.approx(
        os.cpu_count() * recording.total("dt_ns"), rel=0.5)

    assert [id for id in recording.ids("cgroup") if parent in id] == [runc.path("app")]
    assert facts(recording, runc.path("app")) == {
        "container_id": long_id("app"), "name": "app", "pod": "web-1", "namespace": "shop"}
    assert recording.total("cpu-clock", "cgroup", runc.path("app")) > 0
    assert recording.total("sched_delays") > 0
    postprocess(finished, "--formats", "csv", "-o", tmp_path / "report")
    assert f"{runc.path('app')},cgroup_cpu," in (tmp_path / "report.cgroup.average.csv").read_text()
    if overlay == "k8s":
        perfmon, bpf = 38, 39
        assert int(re.search(r"CapBnd:\s*(\w+)", status)[1], 16) == 1 << perfmon | 1 << bpf
        assert "Seccomp:\t2" in status
