#include "collect/parts.h"

#define W __attribute__((weak))
extern const struct source W machine_source, W perf_source, W cpu_source, W process_source,
    W cgroup_source, W interrupts_source, W memory_source, W numa_source, W pressure_source,
    W net_source, W protocols_source, W softnet_source, W conntrack_source, W disk_source,
    W idle_source, W energy_source, W sched_source, W traffic_source, W top_source,
    W collector_source, W nic_source, W fs_source, W frequency_source, W temperature_source;
extern const struct sink W segment_sink, W file_sink, W prometheus_sink;

const struct source *sources[MOST_SOURCES + 1] = {
    &machine_source,
    /* The sooner a counter is read, the closer its span is to dt_ns. */
    &perf_source,
    &cpu_source,
    &process_source,
    &cgroup_source,
    &interrupts_source,
    &memory_source,
    &numa_source,
    &pressure_source,
    &net_source,
    &protocols_source,
    &softnet_source,
    &conntrack_source,
    &disk_source,
    &idle_source,
    &energy_source,
    &sched_source,
    &traffic_source,
    &top_source,
    &collector_source,
    /* These may wait a moment for a read in the background, so they come last. */
    &nic_source,
    &fs_source,
    &frequency_source,
    &temperature_source,
};

const struct sink *sinks[MOST_SINKS + 1] = {
    /* First, so that a port in use is found before an earlier recording is moved aside. */
    &prometheus_sink,
    &segment_sink,
    &file_sink,
};

__attribute__((constructor)) static void drop_absent(void) {
    size_t kept = 0;
    for (size_t i = 0; i < MOST_SOURCES; i++) {
        const struct source *source = sources[i];
        sources[i] = NULL;
        if (source)
            sources[kept++] = source;
    }
    kept = 0;
    for (size_t i = 0; i < MOST_SINKS; i++) {
        const struct sink *sink = sinks[i];
        sinks[i] = NULL;
        if (sink)
            sinks[kept++] = sink;
    }
}
