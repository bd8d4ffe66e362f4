#include "base/cpu_list.h"

#include "base/scan.h"

static bool scan_cpu(const char **at, uint64_t *cpu) {
    const char *start = skip_blanks(*at);
    return scan_unsigned(at, cpu) && *at - start <= 9 && *cpu < MOST_CPUS;
}

bool cpu_list_parse(const char *text, struct cpu_list *list) {
    *list = (struct cpu_list){0};
    while (*text && *text != '\n') {
        uint64_t first, last;
        if (!scan_cpu(&text, &first))
            return false;
        last = first;
        if (*text == '-' && (text++, !scan_cpu(&text, &last) || last < first))
            return false;
        while (first <= last)
            cpu_list_add(list, (int)first++);
        if (*text == ',')
            text++;
    }
    return true;
}

void cpu_list_format(const struct cpu_list *list, struct buffer *out) {
    const char *separator = "";
    for (int first = cpu_list_next(list, -1), last; first >= 0; first = cpu_list_next(list, last)) {
        for (last = first; cpu_list_has(list, last + 1);)
            last++;
        buffer_printf(out, "%s%d", separator, first);
        if (last > first)
            buffer_printf(out, "-%d", last);
        separator = ",";
    }
}

void cpu_list_add(struct cpu_list *list, int cpu) {
    if (cpu >= 0 && cpu < MOST_CPUS)
        list->bits[cpu / 64] |= UINT64_C(1) << cpu % 64;
}

bool cpu_list_has(const struct cpu_list *list, int cpu) {
    return cpu >= 0 && cpu < MOST_CPUS && (list->bits[cpu / 64] >> cpu % 64 & 1);
}

size_t cpu_list_count(const struct cpu_list *list) {
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(list->bits); i++)
        count += (size_t)__builtin_popcountll(list->bits[i]);
    return count;
}

int cpu_list_next(const struct cpu_list *list, int cpu) {
    for (cpu++; cpu < MOST_CPUS; cpu = (cpu / 64 + 1) * 64) {
        uint64_t rest = list->bits[cpu / 64] >> cpu % 64;
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}
