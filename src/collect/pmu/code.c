#include "collect/pmu/code.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

static const char *const word_names[] = {"config", "config1", "config2"};

struct resolver {
    struct code *code;
    int root_fd;
    struct family *family;
    const struct unit *unit;
};

static bool find_field(const struct resolver *self, const char *name, struct field *field) {
    for (size_t word = 0; word < COUNT_OF(word_names); word++)
        if (strcmp(name, word_names[word]) == 0) {
            *field = (struct field){.word = word, .mask = UINT64_MAX};
            return true;
        }
    /* What a core calls cmask, Intel's uncore calls thresh. */
    return family_field(self->family, self->root_fd, self->unit, name, field) ||
           (strcmp(name, "cmask") == 0 &&
            family_field(self->family, self->root_fd, self->unit, "thresh", field));
}

static void note_limits(struct code *code, const struct term *term) {
    static const char *const registers[SHARES_COUNT] = {[SHARES_OFFCORE] = "offcore_rsp",
                                                        [SHARES_FRONTEND] = "frontend",
                                                        [SHARES_LATENCY] = "ldlat"};
    for (enum shared_register shared = SHARES_OFFCORE; shared < SHARES_COUNT; shared++)
        if (strcmp(term->key, registers[shared]) == 0)
            code->shares = shared;
    code->per_core |= strcmp(term->key, "any") == 0;
}

/* A later term replaces an earlier one's field, but a whole word only adds to it, as in perf. */
static bool deposit(const struct resolver *self, const struct field *field, const struct term *term,
                    struct error *err) {
    uint64_t *word = &self->code->config[field->word], rest = term->value;
    if (field->mask != UINT64_MAX)
        *word &= ~field->mask;
    for (uint64_t bits = field->mask; bits; bits &= bits - 1, rest >>= 1)
        *word |= rest & 1 ? bits & -bits : 0;
    if (term->value)
        note_limits(self->code, term);
    return !rest || error_set(err, NULL, "%s=%#" PRIx64 " is wider than that field of the %s PMU",
                              term->key, term->value, self->unit->name);
}

static bool explain_missing(const struct resolver *self, const struct term *term,
                            struct error *err) {
    if (errno != ENOENT)
        return error_errno(err, self->unit->name, "read the PMU's description in sysfs");
    return error_set(err, NULL, "the %s PMU has no %s %s", self->unit->name,
                     term->bare ? "event" : "field", term->key);
}

static bool apply_field(const struct resolver *self, const struct term *term, struct error *err) {
    struct field field;
    if (find_field(self, term->key, &field))
        return deposit(self, &field, term, err);
    /* A zero asks nothing of the field. */
    return (errno == ENOENT && !term->value) || explain_missing(self, term, err);
}

static bool read_scale(const struct resolver *self, const char *name, struct error *err) {
    static const struct {
        const char *given, *base;
        double factor;
    } conversions[] = {{"Joules", "nJ", 1e9}, {"MiB", "bytes", 1 << 20}, {"MB", "bytes", 1e6}};
    struct code *code = self->code;
    const char *pmu = self->unit->name;
    char text[128];
    if (!read_line(self->root_fd, text, sizeof text, PMU_FOLDER "/%s/events/%s.scale", pmu, name))
        return errno == ENOENT || error_errno(err, pmu, "read an event's scale in sysfs");
    code->scale = strtod(text, NULL);
    if (!(code->scale > 0) || !isfinite(code->scale))
        return error_set(err, pmu, "the scale of %s in sysfs is no number above zero", name);
    if (!read_line(self->root_fd, text, sizeof text, PMU_FOLDER "/%s/events/%s.unit", pmu, name))
        return errno == ENOENT || error_errno(err, pmu, "read an event's unit in sysfs");
    text_copy(code->unit, sizeof code->unit, text);
    for (size_t i = 0; i < COUNT_OF(conversions); i++)
        if (strcmp(text, conversions[i].given) == 0) {
            code->scale *= conversions[i].factor;
            text_copy(code->unit, sizeof code->unit, conversions[i].base);
        }
    return true;
}

static bool apply_term(const struct resolver *self, const struct term *term, struct error *err) {
    char text[512];
    if (!term->bare)
        return apply_field(self, term, err);
    if (!read_line(self->root_fd, text, sizeof text, PMU_FOLDER "/%s/events/%s", self->unit->name,
                   term->key))
        return errno == ENOENT ? apply_field(self, term, err) : explain_missing(self, term, err);
    struct terms named;
    if (!terms_parse(text, &named, err))
        return error_set(err, self->unit->name, "in sysfs's %s: %s", term->key, err->cause);
    for (size_t i = 0; i < named.count; i++)
        if (!apply_field(self, &named.items[i], err))
            return false;
    return read_scale(self, term->key, err);
}

static bool resolve_tracepoint(struct code *code, const struct terms *terms, int root_fd,
                               struct error *err) {
    static const char *const mounts[] = {"sys/kernel/tracing", "sys/kernel/debug/tracing"};
    const char *name = terms->items[0].key, *colon = strchr(name, ':');
    if (terms->count != 1 || !colon || colon[1] == '.')
        return error_set(err, NULL, "a tracepoint is written tracepoint/SYSTEM:NAME/");
    for (size_t i = 0; i < COUNT_OF(mounts); i++) {
        int64_t id;
        if (read_integer(root_fd, &id, "%s/events/%.*s/%s/id", mounts[i], (int)(colon - name), name,
                         colon + 1)) {
            code->config[0] = (uint64_t)id;
            return true;
        }
        if (errno != ENOENT) {
            error_errno(err, NULL, "read tracefs");
            return errno == EACCES && error_fix(err, "Run with sudo");
        }
        if (path_exists(root_fd, "%s/events", mounts[i]))
            return error_set(err, NULL, "this kernel has no tracepoint %s", name);
    }
    error_set(err, NULL, "tracefs is not mounted");
    return error_fix(err, "Run mount -t tracefs nodev /sys/kernel/tracing");
}

/* The kernel's own classes of events have fixed numbers. */
static bool find_type(const struct resolver *self, const char *pmu, struct error *err) {
    static const struct {
        const char *name;
        uint32_t type;
    } classes[] = {{"hardware", PERF_TYPE_HARDWARE},
                   {"hw_cache", PERF_TYPE_HW_CACHE},
                   {"software", PERF_TYPE_SOFTWARE},
                   {"tracepoint", PERF_TYPE_TRACEPOINT}};
    for (size_t i = 0; i < COUNT_OF(classes); i++)
        if (strcmp(pmu, classes[i].name) == 0) {
            self->code->type = classes[i].type;
            return true;
        }
    int64_t type = self->unit->type;
    if (self->family->kind == FAMILY_SOFTWARE &&
        !read_integer(self->root_fd, &type, PMU_FOLDER "/%s/type", pmu))
        return errno == ENOENT ? error_set(err, NULL, "this machine has no %s PMU", pmu)
                               : error_errno(err, pmu, "read the PMU's type in sysfs");
    self->code->type = (uint32_t)type;
    return true;
}

bool code_resolve(struct code *self, const struct encoding *encoding, int root_fd,
                  struct family *family, const struct unit *unit, struct error *err) {
    static const struct unit msr = {.name = "msr"};
    *self = (struct code){
        .exclude = encoding->exclude, .scale = 1, .unit = "count", .fixed = NOT_FIXED};
    struct resolver resolver = {.code = self,
                                .root_fd = root_fd,
                                .family = family,
                                .unit = strcmp(encoding->pmu, msr.name) == 0 ? &msr : unit};
    if (!find_type(&resolver, encoding->pmu, err))
        return false;
    if (self->type == PERF_TYPE_TRACEPOINT)
        return resolve_tracepoint(self, &encoding->terms, root_fd, err);
    for (size_t i = 0; i < encoding->terms.count; i++)
        if (!apply_term(&resolver, &encoding->terms.items[i], err))
            return false;
    return true;
}

bool code_is_generic(const struct code *self) {
    return self->type == PERF_TYPE_HARDWARE || self->type == PERF_TYPE_HW_CACHE;
}

bool code_equals(const struct code *left, const struct code *right) {
    return left->type == right->type &&
           memcmp(left->config, right->config, sizeof left->config) == 0 &&
           memcmp(&left->exclude, &right->exclude, sizeof left->exclude) == 0;
}

struct code code_leader_for(const struct code *topdown) {
    struct code slots = *topdown;
    slots.config[0] = INTEL_SLOTS;
    slots.role = ROLE_SLOTS;
    return slots;
}

struct perf_event_attr code_attr(const struct code *self) {
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = self->type,
                                    .config = self->config[0],
                                    .config1 = self->config[1],
                                    .config2 = self->config[2],
                                    .exclude_user = self->exclude.user,
                                    .exclude_kernel = self->exclude.kernel,
                                    .exclude_hv = self->exclude.hypervisor,
                                    .exclude_host = self->exclude.host,
                                    .exclude_guest = self->exclude.guest};
}

void code_format(const struct code *self, struct buffer *out) {
    buffer_printf(out, "type=%" PRIu32, self->type);
    for (size_t word = 0; word < COUNT_OF(word_names); word++)
        if (!word || self->config[word])
            buffer_printf(out, " %s=0x%" PRIx64, word_names[word], self->config[word]);
    const struct exclusions *exclude = &self->exclude;
    buffer_printf(out, "%s%s%s%s%s", exclude->user ? " exclude_user" : "",
                  exclude->kernel ? " exclude_kernel" : "",
                  exclude->hypervisor ? " exclude_hv" : "", exclude->host ? " exclude_host" : "",
                  exclude->guest ? " exclude_guest" : "");
    if (self->scale != 1)
        buffer_printf(out, " scale=%.17g", self->scale);
}
