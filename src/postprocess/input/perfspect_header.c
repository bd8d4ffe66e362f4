#include "postprocess/input/perfspect_header.h"

#include <math.h>
#include <stdlib.h>

#include "base/scan.h"
#include "base/text.h"
#include "postprocess/input/perf/line.h"

enum { MOST_CPUS = 65536 };

/* A CPU of each architecture, which picks the metric files that fit them all. */
static const char *const cpu_ids[][2] = {
    {"broadwell", "vendor=GenuineIntel family=6 model=0x4f"},
    {"skylake", "vendor=GenuineIntel family=6 model=0x55"},
    {"cascadelake", "vendor=GenuineIntel family=6 model=0x55 stepping=7"},
    {"icelake", "vendor=GenuineIntel family=6 model=0x6a"},
    {"sapphirerapids", "vendor=GenuineIntel family=6 model=0x8f"},
    {"emeraldrapids", "vendor=GenuineIntel family=6 model=0xcf"},
    {"graniterapids", "vendor=GenuineIntel family=6 model=0xad"},
    {"sierraforest", "vendor=GenuineIntel family=6 model=0xaf"},
};

static const char *const facts[][2] = {
    {"Architecture", "architecture"},
    {"Model", "cpu_model"},
    {"kernel version", "kernel"},
    {"PerfSpect version", "perfspect_version"},
};

/* Without the separators and quotes that PerfSpect, or a spreadsheet, puts around it. */
static char *bare(char *text) {
    size_t length = strlen(text += strspn(text, " \""));
    while (length > 0 && strchr(",;\t\" ", text[length - 1]))
        text[--length] = '\0';
    return text;
}

static bool read_socket(struct perfspect_header *self, size_t socket, char *cpus) {
    for (char *word; (word = strsep(&cpus, ";,\t"));) {
        uint64_t cpu;
        if (!unsigned_parse(word, &cpu) || cpu >= MOST_CPUS)
            continue;
        if (!ARRAY_RESERVE(&self->socket_of_cpu, cpu + 1))
            return false;
        while (self->socket_of_cpu.count <= cpu)
            self->socket_of_cpu.items[self->socket_of_cpu.count++] = NOT_FOUND;
        self->socket_of_cpu.items[cpu] = socket;
    }
    return true;
}

static bool read_cgroups(struct perfspect_header *self, char *pairs) {
    for (char *pair; (pair = strsep(&pairs, ",;\t"));) {
        pair = bare(pair);
        if (!string_list_add(&self->cgroups, strsep(&pair, "=")))
            return false;
    }
    return true;
}

/* Sets such as 0-3,4+5+12-13, where + stands for a comma. */
static bool read_cpusets(struct perfspect_header *self, char *sets) {
    for (char *set; (set = strsep(&sets, ",;\t"));) {
        double *count = ARRAY_PUSH(&self->cgroup_cpus);
        if (!count)
            return false;
        for (char *range; (range = strsep(&set, "+"));) {
            double first = perf_number(bare(strsep(&range, "-")));
            *count += range ? perf_number(bare(range)) - first + 1 : first * 0 + 1;
        }
    }
    return true;
}

/* Three JSON lists of numbers in quotes. */
static bool read_pressure(struct perfspect_header *self, const char *at) {
    for (size_t kind = 0; *at && kind < PRESSURE_KINDS;) {
        uint64_t total;
        if (!scan_unsigned(&at, &total)) {
            kind += *at++ == ']';
            continue;
        }
        double *stalled = ARRAY_PUSH(&self->stalled_us[kind]);
        if (!stalled)
            return false;
        *stalled = (double)total;
    }
    return true;
}

static bool read_fact(struct perfspect_header *self, struct recording *recording, const char *key,
                      const char *value) {
    for (size_t i = 0; strcasecmp(key, "Architecture") == 0 && i < COUNT_OF(cpu_ids); i++)
        if (strcmp(value, cpu_ids[i][0]) == 0 &&
            !recording_add_fact(recording, "cpu_id", cpu_ids[i][1]))
            return false;
    self->has_cboxes |= strcmp(value, "broadwell") == 0;
    value += text_starts_with(value, "Linux version ") ? strlen("Linux version ") : 0;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        if (strcasecmp(key, facts[i][0]) == 0)
            return recording_add_fact(recording, facts[i][1], value);
    return true;
}

static bool is_either(const char *key, const char *name, const char *older_name) {
    return strcasecmp(key, name) == 0 || strcasecmp(key, older_name) == 0;
}

/* False when memory ran out. */
static bool read_metadata(struct perfspect_header *self, struct recording *recording, char *line) {
    const char *key = bare(strsep(&line, ",;\t"));
    if (!line)
        return true;
    char *value = bare(line);
    double number = perf_number(value);
    if (is_either(key, "SYSTEM_TSC_FREQ (MHz)", "TSC Frequency(MHz)"))
        return isnan(number) || recording_set_constant(recording, "tsc_hz", number * 1e6);
    if (text_starts_with(key, "Socket:"))
        return read_socket(self, strtoul(key + strlen("Socket:"), NULL, 10), value);
    if (strcasecmp(key, "cgroups=enabled") == 0)
        return read_cgroups(self, value);
    if (strcasecmp(key, "cpusets") == 0)
        return read_cpusets(self, value);
    if (strcasecmp(key, "PSI") == 0)
        return read_pressure(self, value);

    if (is_either(key, "CORES_PER_SOCKET", "CPU count"))
        self->cores_per_socket = number;
    else if (is_either(key, "SOCKET_COUNT", "SOCKET count"))
        self->sockets = number;
    else if (strcasecmp(key, "HYPERTHREADING_ON") == 0)
        self->threads_per_core = strcasecmp(value, "True") == 0 ? 2 : 1;
    else if (strcasecmp(key, "HT count") == 0)
        self->threads_per_core = number;
    else if (is_either(key, "CHAS_PER_SOCKET", "CHA count") || text_starts_with(key, "CBOX"))
        self->cache_units = number;
    else if (strcasecmp(key, "IMC count") == 0)
        self->memory_units = number;
    else if (strcasecmp(key, "Persocket mode") == 0)
        self->by_socket = strcasecmp(value, "enabled") == 0;
    return read_fact(self, recording, key, value);
}

/* A line of the event list, with :c or :u after its comma or semicolon. */
static bool read_event(struct perfspect_header *self, char *line, size_t *group) {
    size_t length = strlen(line);
    if (length > 2 && line[length - 2] == ':' && strchr(",;", line[length - 3]))
        length -= 2;
    bool ends_group = line[length - 1] == ';';
    line[length] = '\0';
    char *name = strstr(line, "name='");
    if (name)
        line = name + strlen("name='");
    struct perfspect_event *event = ARRAY_PUSH(&self->events);
    if (!event)
        return false;
    *event = (struct perfspect_event){.name = strdup(bare(strsep(&line, "'"))), .group = *group};
    *group += ends_group;
    return event->name != NULL;
}

static bool set_constants(const struct perfspect_header *self, struct recording *recording) {
    const struct constant constants[] = {
        {"cores_per_socket", self->cores_per_socket},
        {"threads_per_core", self->threads_per_core},
        {self->has_cboxes ? "uncore_cbox_per_socket" : "uncore_cha_per_socket", self->cache_units},
        {"uncore_imc_per_socket", self->memory_units},
    };
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (constants[i].value > 0 &&
            !recording_set_constant(recording, constants[i].name, constants[i].value))
            return false;
    return true;
}

bool perfspect_header_read(struct perfspect_header *self, struct stream *stream,
                           struct recording *recording, struct error *err) {
    self->cores_per_socket = self->threads_per_core = self->sockets = NAN;
    self->cache_units = self->memory_units = NAN;
    bool in_events = false;
    size_t group = 0;
    for (char *line; stream_line(stream, &line, err);) {
        if (!line || self->events.count > MOST_COLUMNS)
            return error_at(err, stream_name(stream), stream_line_number(stream), 0,
                            "expected the line \"### PERF DATA ###\" by now");
        size_t length = strlen(line = text_trim(line));
        while (length > 0 && strchr(",\t", line[length - 1]))
            line[--length] = '\0';
        if (strstr(line, "### PERF DATA ###"))
            return set_constants(self, recording) || error_no_memory(err);
        if (strstr(line, "### PERF EVENTS ###"))
            in_events = true;
        else if (*line && !(in_events ? read_event(self, line, &group)
                                      : read_metadata(self, recording, line)))
            return error_no_memory(err);
    }
    return false;
}

void perfspect_header_free(struct perfspect_header *self) {
    free(self->socket_of_cpu.items);
    string_list_free(&self->cgroups);
    free(self->cgroup_cpus.items);
    for (size_t kind = 0; kind < PRESSURE_KINDS; kind++)
        free(self->stalled_us[kind].items);
    ARRAY_EACH (event, &self->events)
        free(event->name);
    free(self->events.items);
}
