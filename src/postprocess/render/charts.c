#include "postprocess/render/charts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/scan.h"
#include "postprocess/parallel.h"

enum { LONGEST_STEM = 80, NAME_SIZE = LONGEST_STEM + 32 };

/* Lower-case letters, digits and single dashes, so that no title can steer a path. */
static void make_stem(const struct chart *chart, char stem[NAME_SIZE]) {
    char words[2 * NAME_SIZE];
    bool repeats_section = strncasecmp(chart->title, chart->section, strlen(chart->section)) == 0;
    snprintf(words, sizeof words, "%s %s", repeats_section ? "" : chart->section, chart->title);
    size_t length = 0;
    for (const char *at = words; *at && length < LONGEST_STEM; at++) {
        char lower = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
        if ((lower >= 'a' && lower <= 'z') || is_decimal_digit(lower))
            stem[length++] = lower;
        else if (length && stem[length - 1] != '-')
            stem[length++] = '-';
    }
    length -= length && stem[length - 1] == '-';
    snprintf(stem + length, NAME_SIZE - length, "%s", length ? "" : "chart");
}

static bool add_unique_script(string_list *scripts, char stem[NAME_SIZE]) {
    char name[NAME_SIZE + sizeof ".gp"];
    size_t length = strlen(stem);
    for (unsigned copy = 2;; copy++) {
        snprintf(name, sizeof name, "%s.gp", stem);
        if (string_list_find(scripts, name) == NOT_FOUND)
            return string_list_add(scripts, name);
        snprintf(stem + length, NAME_SIZE - length, "-%u", copy);
    }
}

/* Empties `content`. */
static bool write_part(int folder_fd, const char *stem, const char *ending, struct buffer *content,
                       struct error *err) {
    char name[NAME_SIZE + sizeof ".dat"];
    snprintf(name, sizeof name, "%s%s", stem, ending);
    if (content->failed)
        return error_no_memory(err);
    int fd = openat(folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool written = fd >= 0 && write_all(fd, content->data, content->length);
    close_if_open(&fd);
    buffer_clear(content);
    return written || error_errno(err, name, "write it");
}

static bool write_chart(struct chart_folder *self, int folder_fd, const struct chart *chart,
                        enum chart_format format, struct buffer *text, struct error *err) {
    char stem[NAME_SIZE];
    make_stem(chart, stem);
    if (!add_unique_script(&self->scripts, stem))
        return error_no_memory(err);
    chart_append_data(text, chart);
    if (!write_part(folder_fd, stem, ".dat", text, err))
        return false;
    chart_append_script(text, chart, stem, format);
    return write_part(folder_fd, stem, ".gp", text, err);
}

static void start_drawing(struct chart_folder *self) {
    enum { CHARTS_WORTH_A_START = 8 };
    size_t count = self->scripts.count, shares = slice_count(count, CHARTS_WORTH_A_START);
    size_t spare_cpus = MAX(parallel_workers() - 1, 1); /* one is for the workbook */
    shares = MIN(shares, MIN(spare_cpus, MOST_GNUPLOTS));
    for (size_t i = 0; i < shares; i++) {
        size_t first = i * count / shares, end = (i + 1) * count / shares;
        struct error err;
        if (gnuplot_start(&self->gnuplots[i], self->path, self->scripts.items + first, end - first,
                          &err))
            continue;
        if (!(self->some_left_out = i > 0))
            log_error_as_warning(&err);
        return;
    }
}

bool chart_folder_start(struct chart_folder *self, const char *path,
                        const struct document *document, enum chart_format format,
                        struct error *err) {
    struct buffer text = {0};
    self->path = path;
    int folder_fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool written = folder_fd >= 0 || error_errno(err, path, "open it");
    for (size_t i = 0; written && i < document->charts.count; i++)
        written = write_chart(self, folder_fd, document->charts.items[i], format, &text, err);
    close_if_open(&folder_fd);
    buffer_free(&text);

    if (written)
        start_drawing(self);
    return written;
}

static void draw_one_by_one(struct chart_folder *self) {
    struct error first = {0}, err;
    size_t failures = 0;
    ARRAY_EACH (script, &self->scripts) {
        if (gnuplot_start(self->gnuplots, self->path, script, 1, &err) &&
            gnuplot_finish(self->gnuplots, &err))
            continue;
        if (!failures++)
            error_set(&first, *script, "%s", err.cause);
    }
    if (failures)
        log_warning("%zu of %zu charts were not drawn. %s: %s", failures, self->scripts.count,
                    first.place, first.cause);
}

void chart_folder_finish(struct chart_folder *self) {
    struct error err;
    bool all_drawn = !self->some_left_out;
    for (size_t i = 0; i < MOST_GNUPLOTS; i++)
        all_drawn &= !self->gnuplots[i].pid || gnuplot_finish(&self->gnuplots[i], &err);
    if (!all_drawn)
        draw_one_by_one(self);
    string_list_free(&self->scripts);
}
