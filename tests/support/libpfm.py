"""libpfm4's encodings, for any x86 CPU that it knows and not only this machine's."""
import ctypes
import functools
import os

USER_AND_KERNEL = 0x9
NO_OS = 0


class Request(ctypes.Structure):
    _fields_ = [("codes", ctypes.POINTER(ctypes.c_uint64)), ("text", ctypes.c_void_p),
                ("size", ctypes.c_size_t), ("count", ctypes.c_int), ("index", ctypes.c_int)]


@functools.cache
def library():
    os.environ["LIBPFM_ENCODE_INACTIVE"] = "1"
    pfm = ctypes.CDLL("libpfm.so.4")
    assert pfm.pfm_initialize() == 0
    return pfm


def registers(pmu, event):
    """The control register's value and then any extra register's, or None for an unknown event."""
    codes = (ctypes.c_uint64 * 8)()
    request = Request(codes=codes, count=len(codes))
    status = library().pfm_get_os_event_encoding(f"{pmu}::{event}".encode(), USER_AND_KERNEL, NO_OS,
                                                 ctypes.byref(request))
    return codes[:request.count] if status == 0 else None
