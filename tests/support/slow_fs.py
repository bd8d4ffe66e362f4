"""Mounts a FUSE file system that never answers statfs or a read of its one file, then runs a
command. Run it as root in a mount namespace of its own: slow_fs.py FOLDER COMMAND...

That file is scaling_cur_freq. The command gets the pid of the process that was started, and the
file system ends with it.
"""
import ctypes
import os
import signal
import struct
import sys

LOOKUP, GETATTR, OPEN, READ, STATFS, INIT, INTERRUPT = 1, 3, 14, 15, 17, 26, 36
FORGETS = (2, 42)
PR_SET_PDEATHSIG = 1


def attributes(node):
    mode = 0o40755 if node == 1 else 0o100444
    return struct.pack("6Q10I", node, 4096, 0, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def serve(device):
    held = set()
    while True:
        request = os.read(device, 1 << 20)
        _, operation, unique, node = struct.unpack_from("IIQQ", request)
        if operation in (READ, STATFS):
            held.add(unique)
        if operation in (READ, STATFS, *FORGETS):
            continue
        body = {INIT: struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096),
                LOOKUP: struct.pack("4Q2I", 2, 0, 60, 60, 0, 0) + attributes(2),
                GETATTR: struct.pack("Q2I", 60, 0, 0) + attributes(node),
                OPEN: struct.pack("Q2I", 0, 1, 0)}.get(operation)
        error = 0 if body else -38  # ENOSYS
        if operation == LOOKUP and request[40:] != b"scaling_cur_freq\0":
            body, error = None, -2  # ENOENT
        if operation == INTERRUPT:  # the caller is exiting: let it go
            unique, error = struct.unpack_from("Q", request, 40)[0], -4  # EINTR
            if unique not in held:
                continue
        os.write(device, struct.pack("IiQ", 16 + len(body or b""), error, unique) + (body or b""))


def main(folder, *command):
    libc = ctypes.CDLL(None, use_errno=True)
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0"
    if libc.mount(b"slow", folder.encode(), b"fuse.slow", 0, options.encode()):
        sys.exit(f"cannot mount: {os.strerror(ctypes.get_errno())}")
    if os.fork():
        os.execvp(command[0], command)
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    os.close(2)
    serve(device)


if __name__ == "__main__":
    main(*sys.argv[1:])
