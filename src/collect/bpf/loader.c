#include "collect/bpf/loader.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

enum { CAPABILITY_PERFMON = 38, CAPABILITY_BPF = 39 }; /* older headers lack them */

static bool has_capability(unsigned number) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
    return syscall(SYS_capget, &header, sets) == 0 &&
           (sets[CAP_TO_INDEX(number)].effective >> number % 32 & 1);
}

static bool is_privileged(enum bpf_purpose purpose) {
    return has_capability(CAP_SYS_ADMIN) ||
           (has_capability(CAPABILITY_BPF) &&
            has_capability(purpose == BPF_FOR_TRACING ? CAPABILITY_PERFMON : CAP_NET_ADMIN));
}

/* Only the first user namespace maps every id. */
static bool in_user_namespace(void) {
    char map[256];
    return read_line(AT_FDCWD, map, sizeof map, "/proc/self/uid_map") && !strstr(map, "4294967295");
}

static bool is_locked_down(void) {
    char modes[128];
    return read_line(AT_FDCWD, modes, sizeof modes, "/sys/kernel/security/lockdown") &&
           strstr(modes, "[confidentiality]");
}

/* A filter that blocks the call answers before the kernel can call the command invalid. */
static bool is_call_blocked(void) {
    return prctl(PR_GET_SECCOMP) > 0 && syscall(SYS_bpf, -1, NULL, 0) < 0 && errno == EPERM;
}

static void explain_refusal(struct error *err, const char *place, const char *action,
                            enum bpf_purpose purpose) {
    if (!is_privileged(purpose)) {
        error_set(err, place, "no permission to %s", action);
        error_fix(err, "Run as root, or with CAP_BPF and %s",
                  purpose == BPF_FOR_TRACING ? "CAP_PERFMON" : "CAP_NET_ADMIN");
    } else if (in_user_namespace()) {
        error_set(err, place, "cannot %s from inside a user namespace", action);
        error_fix(err, "Run in the host's user namespace");
    } else if (is_call_blocked()) {
        error_set(err, place, "cannot %s: a seccomp filter blocks bpf()", action);
        error_fix(err, "Allow that system call in the container's or service's profile");
    } else if (purpose == BPF_FOR_TRACING && is_locked_down()) {
        error_set(err, place, "cannot %s: the kernel is locked down", action);
        error_fix(err, "Boot with lockdown=integrity in place of confidentiality");
    } else {
        error_set(err, place, "the kernel refuses to %s, though the capabilities suffice", action);
    }
}

bool loader_error(struct error *err, const char *place, const char *action,
                  enum bpf_purpose purpose) {
    int number = errno;
    if (number == EPERM) {
        explain_refusal(err, place, action, purpose);
    } else if (number == ENOSYS) {
        error_set(err, place, "this kernel has no BPF");
        error_fix(err, "Boot one that has CONFIG_BPF_SYSCALL");
    } else {
        error_errno(err, place, action);
        if (number == EACCES || number == EINVAL)
            error_fix(err, "Add -v to see the kernel's reason");
    }
    err->number = number;
    return false;
}

bool loader_left_out(struct error *err, const char *place) {
    error_set(err, place, "this collect was built without BPF (missing: %s)", BPF_LACKS);
    return error_fix(err, "Install clang, bpftool and libbpf 1.0 or later, then run make again");
}
