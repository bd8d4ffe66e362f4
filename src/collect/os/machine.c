/* What every recording has: the time since boot, and how many CPUs and sockets a row covers. */
#include "base/clock.h"
#include "collect/source.h"

enum { UPTIME, CPUS, SOCKETS, COLUMN_COUNT };
static const struct column columns[COLUMN_COUNT] = {
    [UPTIME] = GAUGE("uptime_ns", "ns"),
    [CPUS] = GAUGE("cpus", "count"),
    [SOCKETS] = GAUGE("sockets", "count"),
};

static void *machine_open(struct context *context, struct error *err) {
    if (context->per_socket && !context->topology.socket_count) {
        error_set(err, "sys/devices/system/cpu",
                  "the kernel does not say which socket a CPU is in");
        context_skip(context, "socket rows", err);
    }
    return context;
}

static bool machine_sample(void *state, struct rows *rows, struct error *err) {
    const struct context *context = state;
    const struct topology *topology = &context->topology;
    (void)err;
    struct row *system = rows_system(rows);
    /* To the microsecond, as `time` is: that has 15 digits for 31 years, which a double keeps. */
    row_set(system, UPTIME, (uint64_t)(clock_boot_ns() / NS_PER_US * NS_PER_US));
    if (topology->cpus.count)
        row_set(system, CPUS, topology->cpus.count);
    if (topology->socket_count)
        row_set(system, SOCKETS, topology->socket_count);
    ARRAY_EACH (cpu, &topology->cpus) {
        if (context->per_cpu) {
            struct row *row = context_cpu_row(context, rows, cpu);
            row_set(row, CPUS, 1);
            if (cpu->socket_id[0])
                row_describe(row, "socket", cpu->socket_id);
        }
        if (context->per_socket && cpu->socket_id[0]) {
            struct row *socket = rows_get(rows, SCOPE_SOCKET, cpu->socket_id);
            row_add(socket, CPUS, 1);
            row_set(socket, SOCKETS, 1);
        }
    }
    return true;
}

static void machine_close(void *state) { (void)state; }

const struct source machine_source = {.name = "machine",
                                      .summary = "uptime, and the CPUs and sockets that are online",
                                      .open = machine_open,
                                      .columns = FIXED_COLUMNS(columns),
                                      .sample = machine_sample,
                                      .close = machine_close};
