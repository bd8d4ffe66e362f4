"""A real Kubernetes control plane and a real containerd, in a network and mounts of their own.

There is no kubelet, which would change this machine's settings: `Node.run_pod` does its part.
"""
import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

from support.programs import BUILD, PROJECT, conda_folder, program, run, wait_until

# What containerd grants unless told otherwise.
USUAL_CAPABILITIES = ("CHOWN DAC_OVERRIDE FSETID FOWNER MKNOD NET_RAW SETGID SETUID SETFCAP "
                      "SETPCAP NET_BIND_SERVICE SYS_CHROOT KILL AUDIT_WRITE").split()


class Sandbox(contextlib.ExitStack):
    """Namespaces to run programs in. Servers are stopped in the reverse order of their start."""

    def __init__(self, folder):
        super().__init__()
        self.folder = Path(folder)

    def __enter__(self):
        setup = ("ip link set lo up; for folder in /run /dev/shm /var/lib/containers; do "
                 "[ ! -d $folder ] || mount -t tmpfs none $folder; done; echo; read stop")
        holder = self.enter_context(subprocess.Popen(
            [program("unshare"), "-nm", "sh", "-ec", setup], stdin=subprocess.PIPE,
            stdout=subprocess.PIPE))
        assert holder.stdout.readline()
        self.enter = [program("nsenter"), "-t", holder.pid, "-n", "-m", "env", "-C", self.folder]
        return self

    def run(self, *command, **options):
        return run(*self.enter, *command, **options)

    def serve(self, name, *command):
        log = self.enter_context(open(self.folder / f"{name}.log", "w"))
        server = subprocess.Popen([str(word) for word in (*self.enter, *command)],
                                  stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.callback(server.wait)
        self.callback(server.kill)
        return server


class ControlPlane:
    """etcd, the API server and the DaemonSet controller. Pod Security is `baseline` by default."""

    def __init__(self, sandbox):
        self.sandbox, folder = sandbox, sandbox.folder
        self.bin = conda_folder("kubernetes-server", "kubernetes-client", "etcd") / "bin"
        run(program("openssl"), "genrsa", "-out", folder / "key", "2048")
        (folder / "tokens").write_text("token,admin,1,system:masters\n")
        (folder / "admission").write_text(json.dumps({
            "apiVersion": "apiserver.config.k8s.io/v1", "kind": "AdmissionConfiguration",
            "plugins": [{"name": "PodSecurity", "configuration": {
                "apiVersion": "pod-security.admission.config.k8s.io/v1",
                "kind": "PodSecurityConfiguration",
                "defaults": {"enforce": "baseline", "warn": "baseline"}}}]}))
        (folder / "kubeconfig").write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {
                "server": "https://127.0.0.1:6443", "certificate-authority": "apiserver.crt"}}],
            "users": [{"name": "test", "user": {"token": "token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}))
        sandbox.serve("etcd", self.bin / "etcd", "--data-dir=etcd", "--unsafe-no-fsync")
        sandbox.serve(
            "apiserver", self.bin / "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
            "--cert-dir=.", "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
            "--service-account-issuer=https://localhost", "--service-account-key-file=key",
            "--service-account-signing-key-file=key", "--token-auth-file=tokens",
            "--authorization-mode=RBAC", "--allow-privileged",
            "--admission-control-config-file=admission")
        wait_until(lambda: self.kubectl("get", "--raw=/readyz", status=None).returncode == 0, 180)
        sandbox.serve("controller", self.bin / "kube-controller-manager", "--kubeconfig=kubeconfig",
                      "--leader-elect=false", "--secure-port=0",
                      "--controllers=daemonset,serviceaccount")

    def kubectl(self, *arguments, **options):
        return self.sandbox.run(self.bin / "kubectl", "--kubeconfig=kubeconfig",
                                "--cache-dir=cache", *arguments, **options)

    def pods(self):
        return json.loads(self.kubectl("get", "pods", "-A", "-o", "json").stdout)["items"]

    def pod_from(self, kustomization):
        """Applies it in place of the last one, and returns the pod that is made for it."""
        self.kubectl("delete", "daemonsets,pods", "-A", "--all")
        assert not self.kubectl("apply", "-k", kustomization).stderr
        uid = self.kubectl("get", "daemonsets", "-A", "-o", "jsonpath={..uid}").stdout
        pod, = wait_until(lambda: [pod for pod in self.pods() if uid in json.dumps(pod)], 120)
        return pod


class Node:
    """containerd, with the image of `make image`."""

    def __init__(self, sandbox, name):
        self.sandbox, self.name, folder = sandbox, name, sandbox.folder
        (folder / "containerd.toml").write_text(
            f'version = 2\nroot = "{folder}/containerd"\ndisabled_plugins = '
            f'["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n')
        sandbox.serve("containerd", program("containerd"), "--config=containerd.toml")
        podman = [program("podman"), f"--root={folder}/podman", "--storage-driver=vfs",
                  "--cgroup-manager=cgroupfs", "--events-backend=none"]
        sandbox.run(program("make"), "-C", PROJECT, f"BUILD={os.path.relpath(BUILD, PROJECT)}",
                    "image", f"IMAGE_TOOL={' '.join(podman)}", timeout=600,
                    env={**os.environ, "MAKEFLAGS": ""})
        image, = json.loads(sandbox.run(*podman, "images", "--format=json", "countertop").stdout)
        self.image_bytes = image["Size"]
        sandbox.run(*podman, "save", "--format=oci-archive", "--uncompressed", "-o", "image.tar",
                    image["Names"][0])
        wait_until(lambda: self.ctr("version", status=None).returncode == 0)
        self.ctr("image", "import", f"--base-name={image['Names'][0].split(':')[0]}", "image.tar")

    def ctr(self, *arguments, **options):
        return self.sandbox.run(program("ctr"), *arguments, **options)

    def host_path(self, path):
        """The kernel's folders are this machine's own, and the others are the test's."""
        if path in ("/proc", "/sys"):
            return Path(path)
        (self.sandbox.folder / path[1:]).mkdir(parents=True, exist_ok=True)
        return self.sandbox.folder / path[1:]

    def options_for(self, spec, environment):
        container, = spec["containers"]
        security = container["securityContext"]
        paths = {volume["name"]: volume["hostPath"]["path"] for volume in spec["volumes"]}
        assert not spec.get("hostPID") and security["runAsUser"] == 0
        yield from (f"--env={name}={value}" for name, value in environment.items())
        for mount in container["volumeMounts"]:
            access = "ro" if mount.get("readOnly") else "rw"
            access = "rro" if "recursiveReadOnly" in mount else access
            yield (f"--mount=type=bind,src={self.host_path(paths[mount['name']])},"
                   f"dst={mount['mountPath']},options=rbind:{access}")
        limits = container["resources"]["limits"]
        yield f"--memory-limit={int(limits['memory'].removesuffix('Mi')) << 20}"
        yield f"--cpus={limits['cpu']}"
        if security["readOnlyRootFilesystem"]:
            yield "--read-only"
        if spec.get("hostNetwork"):
            yield "--net-host"
        if security.get("privileged"):
            yield "--privileged"
            return
        assert security["seccompProfile"]["type"] == "RuntimeDefault"
        assert security["capabilities"]["drop"] == ["ALL"]
        yield "--seccomp"
        yield from (f"--cap-drop=CAP_{name}" for name in USUAL_CAPABILITIES)
        yield from (f"--cap-add=CAP_{name}" for name in security["capabilities"]["add"])

    @contextlib.contextmanager
    def run_pod(self, pod, cgroup):
        """Gives the container's pid. Afterwards it must end on SIGTERM with status 0."""
        container, = pod["spec"]["containers"]
        fields = {"spec.nodeName": self.name}
        environment = {item["name"]: fields[item["valueFrom"]["fieldRef"]["fieldPath"]]
                       for item in container["env"]}
        arguments = [re.sub(r"\$\((\w+)\)", lambda match: environment[match[1]], argument)
                     for argument in container["args"]]
        task = self.sandbox.serve(
            "pod", program("ctr"), "run", "--rm", f"--cgroup={cgroup}",
            *self.options_for(pod["spec"], environment), container["image"], "pod",
            "countertop-collect", *arguments)

        def running():
            assert task.poll() is None, self.log()
            return re.search(r"pod +(\d+) +RUNNING", self.ctr("task", "list").stdout)
        try:
            yield int(wait_until(running)[1])
            self.ctr("task", "kill", "--signal=SIGTERM", "pod")
            assert task.wait(pod["spec"]["terminationGracePeriodSeconds"]) == 0, self.log()
        finally:
            self.ctr("task", "kill", "--signal=SIGKILL", "pod", status=None)
            task.wait(60)

    def log(self):
        return (self.sandbox.folder / "pod.log").read_text()
