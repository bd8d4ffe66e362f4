#include "collect/bpf/cpu_array.h"

#include <bpf/libbpf.h>
#include <fcntl.h>
#include <sys/mman.h>

#include "base/cpu_list.h"
#include "base/file.h"

/* libbpf counts the possible CPUs, which is too few where their numbers have gaps. */
size_t possible_cpu_count(struct error *err) {
    static const char path[] = "/sys/devices/system/cpu/possible";
    char text[4096];
    struct cpu_list possible;
    if (!read_line(AT_FDCWD, text, sizeof text, path))
        return error_errno(err, path, "read");
    if (!cpu_list_parse(text, &possible) || !cpu_list_count(&possible))
        return error_set(err, path, "holds no list of CPUs");
    int highest = 0;
    for (int cpu = -1; (cpu = cpu_list_next(&possible, cpu)) >= 0;)
        highest = cpu;
    return (size_t)highest + 1;
}

bool cpu_array_map(struct cpu_array *self, const struct bpf_map *map, struct error *err) {
    size_t count = bpf_map__max_entries(map), bytes = count * bpf_map__value_size(map);
    void *items = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    if (items == MAP_FAILED)
        return error_errno(err, NULL, "map a BPF array");
    *self = (struct cpu_array){.items = items, .count = count, .bytes = bytes};
    return true;
}

void cpu_array_unmap(struct cpu_array *self) {
    if (self->items)
        munmap(self->items, self->bytes);
    self->items = NULL;
}
