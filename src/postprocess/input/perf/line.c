#include "postprocess/input/perf/line.h"

#include <math.h>
#include <stdlib.h>

#include "base/scan.h"
#include "base/text.h"
#include "recording/format.h"

double perf_number(const char *text) {
    char copy[64], *end;
    if (!is_decimal_digit(*text) || text[strspn(text, "0123456789.,eE+-")] ||
        !text_copy(copy, sizeof copy, text))
        return NAN;
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    double value = strtod(copy, &end);
    return *end || isinf(value) ? NAN : value;
}

bool perf_line_set_value(struct perf_line *line, const char *text) {
    line->value = perf_number(text);
    line->unsupported = text_starts_with(text, "<not") && text_ends_with(text, "supported>");
    if (isnan(line->value))
        return line->unsupported ||
               (text_starts_with(text, "<not") && text_ends_with(text, "counted>"));
    size_t digits = strcspn(text, "eE");
    line->rounded = text[digits] && line->value >= pow(10, (double)digits - 1);
    return true;
}

/* In a pattern, # stands for a number. */
static bool fits(const char *text, const char *pattern) {
    for (; *pattern; pattern++) {
        size_t length = *pattern == '#' ? strspn(text, "0123456789") : *text == *pattern;
        if (!length)
            return false;
        text += length;
    }
    return !*text;
}

const char *perf_place_scope(const char *place) {
    static const struct {
        const char *pattern, *scope;
    } places[] = {
        {"CPU#", SCOPE_CPU},       {"S#", SCOPE_SOCKET},      {"N#", SCOPE_NODE},
        {"S#-D#", "die"},          {"S#-D#-C#", SCOPE_CORE},  {"S#-C#", SCOPE_CORE},
        {"S#-D#-CLS#", "cluster"}, {"S#-D#-L#-ID#", "cache"},
    };
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (fits(place, places[i].pattern))
            return places[i].scope;
    return NULL;
}

enum perf_line_kind perf_line_parse(const struct perf_layout *layout, const char *text,
                                    struct perf_line *line) {
    text += strspn(text, " ");
    size_t length = strcspn(text, "\n");
    if (length == 0 || text[*text == '"'] == '#')
        return PERF_NO_COUNT;
    if (length >= PERF_LONGEST_LINE)
        return PERF_FOREIGN;
    memset(line, 0, offsetof(struct perf_line, room));
    line->time = line->cpu_count = line->running_ns = line->running_percent = NAN;
    line->place = line->unit = line->event = line->cgroup = "";
    *(char *)mempcpy(line->room, text, length) = '\0';
    return layout->is_json ? perf_json_parse(line) : perf_csv_parse(layout, line);
}
