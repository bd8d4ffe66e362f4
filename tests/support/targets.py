"""Things to follow: processes, cgroups of our own, runc containers, and made-up nodes."""
import contextlib
import hashlib
import json
import os
import shutil
import subprocess
import uuid
from pathlib import Path

from support.machine import Stepper, cpu_files, stepped, write_tree
from support.programs import program, run, wait_until
from support.recording import Recording

CGROUP_MOUNT = Path("/sys/fs/cgroup")


class Recorder(Stepper):
    def sample(self, scope):
        """Ends an interval, and returns its rows of that scope by id."""
        self.step()
        rows = self.recording().rows
        return {row["id"]: row for row in rows
                if row["scope"] == scope and row["time"] == rows[-1]["time"]}

    def recording(self):
        return Recording(self.output)


@contextlib.contextmanager
def recorder_of(folder, *arguments, **options):
    """A collect that samples when told to, and once more when the block ends."""
    with stepped(folder / f"{uuid.uuid4().hex}.csv", "-q", *arguments, **options) as stepper:
        yield Recorder(stepper.process, stepper.output)
        stepper.stop()


def facts(recording, id):
    return {key: value for _, entity, key, value in recording.lines("entity") if entity == id}


def stolen_ns():
    """Time that the hypervisor took. perf's clocks count it, and the scheduler's do not."""
    return int(Path("/proc/stat").read_text().split()[8]) * 10**9 // os.sysconf("SC_CLK_TCK")


def made_up_node(root, files):
    write_tree(root, cpu_files({0: 0}) | files)
    (root / "proc").mkdir(exist_ok=True)
    return root


def in_cgroup(path, files, hierarchy=""):
    return {f"sys/fs/cgroup/{hierarchy}{path}/{name}": text for name, text in files.items()}


def cells(row):
    """Those of the row's own scope that are not empty, by their names without the scope."""
    prefix = f"{row['scope']}_"
    return {name.removeprefix(prefix): cell for name, cell in row.items()
            if name.startswith(prefix) and cell is not None}


def long_id(name):
    return hashlib.sha256(name.encode()).hexdigest()


def hierarchies():
    if (CGROUP_MOUNT / "cgroup.controllers").exists():
        return [CGROUP_MOUNT]
    return [path for path in CGROUP_MOUNT.iterdir() if not path.is_symlink()]


@contextlib.contextmanager
def own_cgroups():
    """Gives a path to make cgroups under, and removes them all afterwards."""
    parent = f"/countertop-test-{uuid.uuid4().hex[:8]}"

    def removed(folder):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
        return not os.path.exists(folder)
    try:
        yield parent
    finally:
        for mount in hierarchies():
            for folder, _, _ in os.walk(f"{mount}{parent}", topdown=False):
                wait_until(lambda: removed(folder))


def cgroup_cpu_ns(path):
    if (CGROUP_MOUNT / "cpuacct").exists():
        return int(Path(f"{CGROUP_MOUNT}/cpuacct{path}/cpuacct.usage").read_text())
    return int(Path(f"{CGROUP_MOUNT}{path}/cpu.stat").read_text().split()[1]) * 1000


class Runc:
    """Busybox containers, with their state in `folder` and their cgroups under `parent`."""

    def __init__(self, folder, parent):
        self.folder, self.parent, self.names = Path(folder), parent, []
        self.rootfs = self.folder / "rootfs"
        (self.rootfs / "bin").mkdir(parents=True)
        shutil.copy(program("busybox"), self.rootfs / "bin")
        for name in ("sh", "true", "sleep", "dd"):
            (self.rootfs / "bin" / name).symlink_to("busybox")

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        for name in list(self.names):
            self.remove(name)

    def command(self, *words):
        return [program("runc"), "--root", str(self.folder / "state"), *map(str, words)]

    def path(self, name):
        return f"{self.parent}/{long_id(name)}"

    def start(self, name, script, cpu_percent=None, memory_bytes=None):
        bundle = self.folder / name
        bundle.mkdir()
        run(*self.command("spec"), cwd=bundle)
        spec = json.loads((bundle / "config.json").read_text())
        spec["process"].update(terminal=False, args=["sh", "-c", script])
        spec["root"]["path"] = str(self.rootfs)
        spec["linux"]["cgroupsPath"] = self.path(name)
        if cpu_percent:
            spec["linux"]["resources"]["cpu"] = {"quota": cpu_percent * 1000, "period": 100000}
        if memory_bytes:
            spec["linux"]["resources"]["memory"] = {"limit": memory_bytes, "swap": memory_bytes}
        (bundle / "config.json").write_text(json.dumps(spec))
        self.names.append(name)
        with open(bundle / "log", "w") as log:
            status = subprocess.call(self.command("run", "-d", name), cwd=bundle,
                                     stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        assert status == 0, self.output(name)

    def output(self, name):
        return (self.folder / name / "log").read_text()

    def obeyed(self, verb, name):
        """On cgroup v1, runc soon gives up on pausing a container that is waiting for a CPU."""
        done = run(*self.command(verb, name), status=None)
        assert done.returncode == 0 or "unable to freeze" in done.stderr, done.stderr
        return done.returncode == 0

    def each(self, verb, *names):
        for name in names:
            wait_until(lambda: self.obeyed(verb, name))

    def remove(self, name):
        run(*self.command("delete", "--force", name))
        self.names.remove(name)
