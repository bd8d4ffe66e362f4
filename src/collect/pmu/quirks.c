#include "collect/pmu/quirks.h"

#include <string.h>

#include "base/file.h"

/* `configs` are those of instructions, cycles and reference cycles. */
static void find_fixed(struct code *code, const uint64_t configs[3]) {
    for (int fixed = 0; fixed < 3; fixed++)
        if (code->config[0] == configs[fixed])
            code->fixed = fixed;
}

/* Without the `slots` counter, as in most VMs, these codes still open and count nothing. */
static bool find_intel_role(const struct context *context, const struct unit *unit,
                            struct code *code, struct error *why) {
    static const uint64_t fixed_events[] = {0xc0, 0x3c, 0x300};
    uint64_t config = code->config[0];
    find_fixed(code, fixed_events);
    if (config == INTEL_SLOTS)
        code->role = ROLE_SLOTS;
    else if (config >= INTEL_FIRST_TOPDOWN && config <= INTEL_LAST_TOPDOWN && !(config & 0xff))
        code->role = ROLE_TOPDOWN;
    return code->role == ROLE_PLAIN ||
           path_exists(context->root_fd, PMU_FOLDER "/%s/events/slots", unit->name) ||
           error_set(why, NULL, "the %s PMU has no event slots", unit->name);
}

/* An Arm core counts zero, with no error, for a common event that it does not implement. sysfs
 * lists those that it does, as far as the kernel knows them: all kernels know them up to 0x30. */
static bool check_arm_implements(const struct unit *unit, const struct code *code,
                                 struct error *why) {
    enum { CHAIN = 0x1e, LAST_LISTED = 0x30 };
    uint64_t number = code->config[0];
    if (!number || number == CHAIN || number > LAST_LISTED || !unit->common_events ||
        unit->common_events >> number & 1)
        return true;
    return error_set(why, NULL, "not implemented by this core");
}

bool quirks_apply(const struct context *context, const struct unit *unit, struct code *code,
                  struct error *why) {
    static const uint64_t fixed_events[] = {PERF_COUNT_HW_INSTRUCTIONS, PERF_COUNT_HW_CPU_CYCLES,
                                            PERF_COUNT_HW_REF_CPU_CYCLES};
    if (code->type == PERF_TYPE_HARDWARE)
        find_fixed(code, fixed_events);
    if (code_is_generic(code))
        return true;
    if (strstr(context->cpu_id, "GenuineIntel"))
        return find_intel_role(context, unit, code, why);
    return check_arm_implements(unit, code, why);
}
