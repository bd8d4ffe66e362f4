"""k8s/ against a real control plane, and its pod's spec under a real containerd."""
import json
import os
import re
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest
import yaml

from support.aws import BUCKET
from support.kubernetes import RELEASE, ControlPlane, Node, Sandbox, helm, kubernetes_programs
from support.minio import KEY_ID, SECRET, Minio
from support.programs import PROJECT, needs_root, postprocess, program, run, wait_until
from support.recording import Recording
from support.segments import make_segment, unpack
from support.targets import Runc, facts, long_id, own_cgroups

pytestmark = needs_root
NODE = "node-7"
OVERLAYS = {"k8s": {},
            "k8s/sys-admin": {"privileges": "sys-admin"},
            "k8s/privileged": {"privileges": "privileged"},
            "k8s/stacks": {"stacks": {"enabled": True}},
            "k8s/s3": {"s3": {"url": "$(S3_URL)", "secret": "countertop-s3"}}}
EVERYTHING = {"privileges": "sys-admin", "interval": 0.5, "rotate": "1s",
              "s3": {"url": f"s3://{BUCKET}/pods", "secret": "keys",
                     "env": {"AWS_REGION": "us-east-1"}},
              "serviceAccount": {"annotations": {"eks.amazonaws.com/role-arn": "arn:role"}},
              **{name: {"enabled": True}
                 for name in ("stacks", "metrics", "podMonitor", "networkPolicy")}}
POD_MONITORS = {
    "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
    "metadata": {"name": "podmonitors.monitoring.coreos.com"},
    "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced",
             "names": {"plural": "podmonitors", "kind": "PodMonitor"},
             "versions": [{"name": "v1", "served": True, "storage": True, "schema": {
                 "openAPIV3Schema": {"type": "object",
                                     "x-kubernetes-preserve-unknown-fields": True}}}]}}


def node_named(name, **labels):
    return {"apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "labels": {"kubernetes.io/os": "linux", **labels}},
            "spec": {"taints": [{"key": "dedicated", "effect": "NoSchedule"}]}}


def render(values, **options):
    return run(helm(), "template", *RELEASE, "--values=-", input=json.dumps(values), **options)


def by_kind(text):
    return {each["kind"]: each for each in yaml.safe_load_all(text) if each}


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_the_chart_and_the_kustomizations_agree(overlay):
    kubectl = kubernetes_programs() / "kubectl"
    expected = by_kind(run(kubectl, "kustomize", PROJECT / overlay).stdout)
    del expected["Namespace"]
    assert by_kind(render(OVERLAYS[overlay]).stdout) == expected


@pytest.mark.parametrize("values", [{}, EVERYTHING], ids=["default", "everything"])
def test_helm_finds_no_fault(values):
    run(helm(), "lint", "--strict", PROJECT / "k8s/chart", "--values=-", input=json.dumps(values))


@pytest.mark.parametrize("values, cause", [
    ({"privilege": "sys-admin"}, "privilege"), ({"privileges": "all"}, "sys-admin"),
    ({"keep": "500m"}, "keep"), ({"s3": {"url": "bucket"}}, "s3://"),
    ({"privileges": "privileged", "networkPolicy": {"enabled": True}}, "the node's network")])
def test_a_wrong_value_is_refused(values, cause):
    assert cause in render(values, status=1).stderr


def test_by_default_only_the_monitoring_namespace_reaches_the_ports():
    made = by_kind(render({}).stdout)
    policy = made["NetworkPolicy"]["spec"]
    pod_labels = made["DaemonSet"]["spec"]["template"]["metadata"]["labels"]
    assert policy["podSelector"]["matchLabels"].items() <= pod_labels.items()
    (peer,), = (rule["from"] for rule in policy["ingress"])
    assert peer == {"namespaceSelector": {
        "matchLabels": {"kubernetes.io/metadata.name": "monitoring"}}}
    assert "NetworkPolicy" not in by_kind(render({"networkPolicy": {"enabled": False}}).stdout)


def test_a_network_policy_without_peers_lets_nobody_in():
    text = render({"networkPolicy": {"enabled": True, "from": []}}).stdout
    policy = by_kind(text)["NetworkPolicy"]
    assert policy["spec"]["policyTypes"] == ["Ingress"] and "ingress" not in policy["spec"]


@pytest.fixture(scope="module")
def pods(tmp_path_factory):
    """The pods of kustomizations and of the chart, for a tainted node and not for Fargate."""
    with Sandbox(tmp_path_factory.mktemp("plane")) as sandbox:
        plane = ControlPlane(sandbox)
        fargate = node_named("fargate", **{"eks.amazonaws.com/compute-type": "fargate"})
        for each in (node_named(NODE), fargate, POD_MONITORS):
            plane.kubectl("apply", "-f", "-", input=json.dumps(each))
        made = {name: plane.pod_from(PROJECT / name)
                for name in ("k8s", "k8s/privileged", "k8s/s3")}
        made["chart"] = plane.pod_from_chart()
        made["everything"] = plane.pod_from_chart(**EVERYTHING)
        elsewhere = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "elsewhere"},
                     "spec": made["k8s"]["spec"] | {"serviceAccountName": "default"}}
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
    for name in ("k8s", "chart"):
        assert pods[name]["spec"]["priority"] == 2000001000  # system-node-critical
        assert pods[name]["spec"]["serviceAccountName"] == "countertop"
    arguments = pods["k8s/s3"]["spec"]["containers"][0]["args"]
    assert {"--outcsv=$(S3_URL)", "--spool=/recordings"} < set(arguments)


def test_the_image_is_small_and_its_uploader_runs(node, pods):
    assert node.image_bytes < 40e6
    image = pods["k8s"]["spec"]["containers"][0]["image"]
    with own_cgroups() as parent:
        assert "Usage" in node.ctr("run", "--rm", f"--cgroup={parent}/ship", image, "ship",
                                   "countertop-ship", "--help").stdout


def fetch(pid, port, route):
    """The status and the body, from the pod's own network; empty while nothing listens."""
    script = (f"import http.client as c; h = c.HTTPConnection('127.0.0.1', {port}); "
              f"h.request('GET', '{route}'); r = h.getresponse(); "
              f"print(r.status, r.read().decode())")
    inside = [program("nsenter"), "-t", pid, "-n"]
    return run(*inside, sys.executable, "-c", script, status=None).stdout


def passes_its_probes(pid, container):
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    asks = [container[probe]["httpGet"] for probe in ("livenessProbe", "readinessProbe")]
    return all(fetch(pid, ports[ask["port"]], ask["path"]).startswith("200") for ask in asks)


@pytest.mark.parametrize("overlay", ["chart", "k8s/privileged"])
def test_the_pod_records_the_host_and_not_itself(node, pods, overlay, tmp_path):
    pod, recordings = pods[overlay], node.host_path("/var/lib/countertop")
    earlier = set(recordings.rglob("*.csv*"))
    (node.host_path("/var/log/containers") / f"web-1_shop_app-{long_id('app')}.log").touch()
    with own_cgroups() as parent, Runc(tmp_path, f"{parent}/kubepods") as runc:
        runc.start("app", "while :; do :; done", cpu_percent=10)
        runc.start("pause", "sleep 600")
        with node.run_pod(pod, f"{parent}/pod") as pid:
            wait_until(lambda: passes_its_probes(pid, pod["spec"]["containers"][0]))
            segment, = wait_until(lambda: set(recordings.rglob("*.csv")))
            # Enough that a scheduler tick, by which a running task's time may lag, is a small part.
            wait_until(lambda: os.kill(pid, signal.SIGUSR1) or ",system,," in segment.read_text()
                       and (Recording(segment).total("cgroup_cpu_ns", "cgroup", runc.path("app"))
                            or 0) > 100e6)
            status = Path(f"/proc/{pid}/status").read_text()
            mounts = Path(f"/proc/{pid}/mountinfo").read_text()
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
    assert not [name for name in recording.skipped() if name.split(":")[0] == "top"]
    assert recording.total("process_cpu_ns", "command", "sh") >= \
        0.8 * recording.total("cgroup_cpu_ns", "cgroup", runc.path("app"))
    postprocess(finished, "--formats", "csv", "-o", tmp_path / "report")
    assert f"{runc.path('app')},app,web-1,shop,cgroup_cpu," in \
        (tmp_path / "report.cgroup.average.csv").read_text()
    main_size = os.statvfs(recordings).f_blocks * os.statvfs(recordings).f_frsize
    assert main_size in [row["fs_size_bytes"] for row in recording.rows if row["scope"] == "fs"]
    if overlay == "chart":
        assert re.findall(r" /host/sys/fs/cgroup (r.)", mounts)[-1] == "ro"
        perfmon, bpf = 38, 39
        assert int(re.search(r"CapBnd:\s*(\w+)", status)[1], 16) == 1 << perfmon | 1 << bpf
        assert "Seccomp:\t2" in status


def test_the_pod_with_everything_uploads_segments_and_stacks_to_minio(node, pods, tmp_path):
    with Minio(tmp_path / "data") as minio, own_cgroups() as parent:
        secret = {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET,
                  "AWS_ENDPOINT_URL": f"http://{minio.address}",
                  "AWS_EC2_METADATA_DISABLED": "true"}
        with node.run_pod(pods["everything"], f"{parent}/pod", secret, minio.server.pid) as pid:
            wait_until(lambda: len(minio.keys()) >= 6)
            wait_until(lambda: "countertop_metric_cpu_" in fetch(pid, 9471, "/metrics"), 20)
            assert passes_its_probes(pid, pods["everything"]["spec"]["containers"][0])
        segments = [key for key in minio.keys() if f"/host={NODE}/layout=" in key]
        stacks = [key for key in minio.keys() if f"/host={NODE}/_stacks/" in key]
        assert unpack(minio.read(segments[-1])).lines("end")[0][1] == "SIGTERM"
        assert [Path(key).name.replace(".stacks", "") for key in stacks] == \
            [Path(key).name for key in segments]
        postprocess(f"s3://{BUCKET}/pods", "--formats", "csv,stacks", cwd=tmp_path,
                    env=minio.environment())
        assert "minio," in (tmp_path / "metric_out.functions.csv").read_text()

        said = report(tmp_path, minio.environment(), [f"--outcsv=s3://{BUCKET}/pods"], "false",
                      "--node", NODE).stdout
        assert NODE in Path(re.search("file://(.*)", said)[1]).read_text()


def report(folder, environment, arguments, execute, *options, status=0):
    """Runs k8s/report. With no kubelet, a script answers for kubectl; `execute` is its exec."""
    (folder / "kubectl").write_text(f"""#!/bin/sh
        case "$3 $4" in
        "get daemonset") printf '%s\\n' {shlex.join(arguments)} ;;
        "get pods") echo countertop-a/{NODE} countertop-b/node-down ;;
        "exec countertop-a") shift 7; exec {execute} "$@" ;;
        *) echo "error dialing backend" >&2; exit 1 ;;
        esac""")
    (folder / "kubectl").chmod(0o755)
    return run(PROJECT / "k8s/report", *options, cwd=folder, status=status,
               env={**environment, "PATH": f"{folder}:{os.environ['PATH']}", "DISPLAY": ""})


def test_one_command_fetches_the_last_hour_and_reports_it(node, pods, tmp_path):
    recordings = node.host_path("/var/lib/countertop")
    yesterday = make_segment(recordings, 1)
    os.utime(yesterday, (time.time() - 86400,) * 2)
    execute = shlex.join(map(str, [*node.sandbox.enter, "ctr", "task", "exec", "--exec-id=copy",
                                   "collect"]))
    with own_cgroups() as parent, node.run_pod(pods["k8s"], f"{parent}/pod") as pid:
        wait_until(lambda: passes_its_probes(pid, pods["k8s"]["spec"]["containers"][0]))
        segment, = wait_until(lambda: list(recordings.glob("*.csv")))
        wait_until(lambda: os.kill(pid, signal.SIGUSR1) or ",system,," in segment.read_text())
        done = report(tmp_path, os.environ, pods["k8s"]["spec"]["containers"][0]["args"], execute,
                      "--to-folder=got")
    assert "node-down is left out or incomplete: error dialing backend" in done.stderr
    fetched = os.listdir(tmp_path / "got/recordings" / NODE)
    assert segment.name in fetched and yesterday.name not in fetched
    assert NODE in Path(re.search("file://(.*)", done.stdout)[1]).read_text()
    assert "Write one such as 30m" in report(tmp_path, os.environ, [], "false", "--last", "5",
                                             status=2).stderr
