"""Made-up machines for --root, and a collect that samples when it is told to."""
import contextlib
import signal
import socket
import subprocess
import urllib.request
from pathlib import Path

from support.programs import COLLECT, wait_until
from support.recording import Recording

TICK = 10**7  # one jiffy of /proc/stat, in ns


def write_tree(root, files):
    """Rewrites files in place, as the kernel seems to: collect keeps them open."""
    for name, text in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else str(text).encode())


def stat_text(cpus, rest=""):
    """`cpus` maps a CPU's number to its first states, in the order of /proc/stat."""
    lines = [f"cpu{cpu} " + " ".join(map(str, [*states, *[0] * 10][:10]))
             for cpu, states in cpus.items()]
    return "\n".join(["cpu  0 0 0 0 0 0 0 0 0 0", *lines]) + "\n" + rest


def cpu_files(sockets):
    """`sockets` maps each online CPU's number to its socket."""
    folder = "sys/devices/system/cpu"
    files = {f"{folder}/online": ",".join(map(str, sockets)) + "\n"}
    for cpu, package in sockets.items():
        files[f"{folder}/cpu{cpu}/topology/physical_package_id"] = f"{package}\n"
        files[f"{folder}/cpu{cpu}/topology/core_id"] = f"{cpu}\n"
    return files


class Stepper:
    def __init__(self, process, output):
        self.process, self.output = process, output

    def intervals(self):
        return self.output.read_text().count(",system,,")

    def step(self):
        """Ends one interval, and waits for it to be written."""
        before = self.intervals()
        self.process.send_signal(signal.SIGUSR1)
        wait_until(lambda: self.intervals() > before)

    def stop(self, how=signal.SIGTERM, status=0):
        """Ends the run, which ends one more interval."""
        self.process.send_signal(how)
        self.stderr = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == status, self.stderr
        return Recording(self.output)


@contextlib.contextmanager
def stepped(output, *arguments, prefix=(), **options):
    """A collect that has taken its baseline. `prefix` is a command that execs it."""
    command = [*prefix, COLLECT, "-o", output, "-i", "1h", *arguments]
    with subprocess.Popen([str(word) for word in command], stderr=subprocess.PIPE, text=True,
                          **options) as process:
        try:
            wait_until(lambda: process.poll() is not None or
                       output.exists() and "\ntime,dt_ns," in output.read_text())
            assert process.poll() is None, process.stderr.read()
            yield Stepper(process, output)
        finally:
            process.kill()


def replay(folder, sources, moments, *arguments):
    """Records a made-up machine: one interval from each dict of files to the next."""
    root = folder / "root"
    (root / "proc").mkdir(parents=True, exist_ok=True)
    write_tree(root, moments[0])
    output = folder / "perfstat.csv"
    output.unlink(missing_ok=True)
    with stepped(output, "--root", root, "--sources", sources, *arguments) as run:
        for moment in moments[1:-1]:
            write_tree(root, moment)
            run.step()
        write_tree(root, moments[-1])
        return run.stop()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def scrape(port, path="/metrics"):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://127.0.0.1:{port}{path}", timeout=30) as reply:
        return reply.read().decode()
