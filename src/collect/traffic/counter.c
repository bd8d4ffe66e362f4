#include "collect/traffic/counter.h"

#include <bpf/libbpf.h>
#include <stdlib.h>

#include "collect/bpf/cpu_array.h"
#include "collect/bpf/loader.h"
#include "collect/source.h"
#include "traffic.skel.h"

enum { CACHE_LINE = 128, SLOTS_PER_LINE = CACHE_LINE / sizeof(struct traffic_counts) };

struct traffic_counter {
    struct traffic_bpf *program;
    uint32_t slots_per_cpu;
    struct cpu_array slots;
};

void traffic_counter_close(struct traffic_counter *self) {
    if (!self)
        return;
    cpu_array_unmap(&self->slots);
    traffic_bpf__destroy(self->program);
    free(self);
}

static bool refuse(const char *action, struct error *err) {
    loader_error(err, "--traffic", action, BPF_FOR_NETWORK);
    if (err->number == EINVAL)
        error_fix(err, "It needs Linux 5.7 or later with CONFIG_CGROUP_BPF; -v may say more");
    return false;
}

static bool load(struct traffic_counter *self, const struct traffic_classes *classes,
                 struct error *err) {
    loader_quiet();
    uint32_t cpu_count = (uint32_t)possible_cpu_count(err);
    if (!cpu_count)
        return false;
    if (!(self->program = traffic_bpf__open()))
        return refuse("open the program", err);
    struct traffic_bpf *program = self->program;
    /* No two CPUs write to one cache line. */
    uint32_t lines = (uint32_t)classes->names.count / SLOTS_PER_LINE + 1;
    program->rodata->slots_per_cpu = self->slots_per_cpu = lines * SLOTS_PER_LINE;
    if (bpf_map__set_max_entries(program->maps.classes, (uint32_t)classes->prefixes.count) ||
        bpf_map__set_max_entries(program->maps.counts, cpu_count * self->slots_per_cpu) ||
        traffic_bpf__load(program))
        return refuse("load the program", err);

    ARRAY_EACH (prefix, &classes->prefixes)
        if (bpf_map__update_elem(program->maps.classes, &prefix->key, sizeof prefix->key,
                                 &prefix->class_number, sizeof prefix->class_number, BPF_ANY))
            return refuse("store the ranges", err);
    return cpu_array_map(&self->slots, program->maps.counts, err);
}

struct traffic_counter *traffic_counter_load(const struct traffic_classes *classes,
                                             struct error *err) {
    struct traffic_counter *self = source_state(sizeof *self, err);
    if (self && load(self, classes, err))
        return self;
    traffic_counter_close(self);
    return NULL;
}

bool traffic_counter_attach(struct traffic_counter *self, int cgroup_fd, struct error *err) {
    struct traffic_bpf *program = self->program;
    return ((program->links.countertop_tx =
                 bpf_program__attach_cgroup(program->progs.countertop_tx, cgroup_fd)) &&
            (program->links.countertop_rx =
                 bpf_program__attach_cgroup(program->progs.countertop_rx, cgroup_fd))) ||
           refuse("attach the program to the root cgroup", err);
}

struct traffic_counts traffic_counter_read(const struct traffic_counter *self,
                                           size_t class_number) {
    struct traffic_counts sum = {{0}};
    const struct traffic_counts *slots = self->slots.items;
    for (size_t slot = class_number; slot < self->slots.count; slot += self->slots_per_cpu)
        for (size_t i = 0; i < TRAFFIC_COUNTERS; i++)
            sum.totals[i] += __atomic_load_n(&slots[slot].totals[i], __ATOMIC_RELAXED);
    return sum;
}
