"""Running the real programs, and what a test may need from the machine."""
import os
import resource
import shutil
import subprocess
import time
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("COUNTERTOP_BUILD", PROJECT / "build"))
COLLECT = BUILD / "collect"
POSTPROCESS = BUILD / "postprocess"
SHARED = PROJECT.parent / "shared"

# No test may reach a cloud's metadata service, or hand its files to whoever called sudo.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.pop("SUDO_UID", None)

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the data in ../shared")


def run(*command, status=0, timeout=120, **options):
    """Runs a command to its end, and checks its exit status unless that is None."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          errors="replace", timeout=timeout, **options)
    assert status is None or done.returncode == status, \
        f"{command} exited {done.returncode}:\n{done.stdout[-2000:]}{done.stderr[-4000:]}"
    return done


def collect(*arguments, **options):
    return run(COLLECT, *arguments, **options)


def postprocess(*arguments, **options):
    return run(POSTPROCESS, *arguments, **options)


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))


def program(name):
    """A program's path. One that is missing fails the test, and never skips it."""
    folders = [os.environ["PATH"], "/usr/sbin", "/sbin"]
    path = shutil.which(name, path=os.pathsep.join(folders))
    assert path, f"{name} is not installed; tools/packages.tsv should list its package"
    return path


def conda_folder(*packages):
    """The folder that holds these conda-forge packages, installed on first use."""
    return Path(run(PROJECT / "tools/conda-folder", *packages, timeout=900).stdout.strip())


def debian_folder(package):
    """The folder in which this Debian package is unpacked, on first use."""
    return Path(run(PROJECT / "tools/debian-folder", package, timeout=900).stdout.strip())


def wait_until(condition, seconds=60):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain"
        time.sleep(0.01)
    return result
