#include "base/capabilities.h"

#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static long call(long number, struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3]) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    return syscall(number, &header, sets);
}

bool capabilities_held(uint64_t *held) {
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {{0}};
    bool known = call(SYS_capget, sets) == 0;
    *held = (uint64_t)sets[1].effective << 32 | sets[0].effective;
    return known;
}

bool capabilities_keep(uint64_t wanted) {
    /* Without this, root would get everything back by executing any program. */
    bool for_good = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0;
    uint64_t held;
    if (!capabilities_held(&held))
        return false;
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        uint32_t kept = (uint32_t)((held & wanted) >> 32 * i);
        sets[i] = (struct __user_cap_data_struct){.effective = kept, .permitted = kept};
    }
    return call(SYS_capset, sets) == 0 && for_good;
}
