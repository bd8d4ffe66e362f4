#include "catalog/data_file.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/embedded.h"
#include "base/log.h"
#include "base/scan.h"
#include "base/text.h"

static void skip_comments(struct data_file *self) {
    for (; *self->line; self->line = next_line(self->line), self->line_number++) {
        char first = *skip_blanks(self->line);
        if (first && first != '\n' && *self->line != '#')
            break;
    }
}

void data_file_advance(struct data_file *self) {
    self->line = next_line(self->line);
    self->line_number++;
    skip_comments(self);
}

const char *data_file_after(const struct data_file *self, const char *keyword) {
    const char *at = skip_blanks(self->line);
    size_t length = strlen(keyword);
    if (strncasecmp(at, keyword, length) != 0 || !strchr(" \t\n", at[length]))
        return NULL;
    return skip_blanks(at + length);
}

struct place data_file_place(const struct data_file *self, const char *at) {
    struct place place = {.file = self->path, .line = self->line_number, .column = 1};
    for (const char *byte = self->line; byte < at; byte++)
        place.column += (*byte & 0xc0) != 0x80;
    return place;
}

bool data_file_fail(const struct data_file *self, const char *at, struct error *err,
                    const char *cause, ...) {
    char text[sizeof err->cause];
    va_list arguments;
    va_start(arguments, cause);
    vsnprintf(text, sizeof text, cause, arguments);
    va_end(arguments);
    struct place place = data_file_place(self, at);
    return error_at(err, place.file, place.line, place.column, "%s", text);
}

bool data_file_check_line(const struct data_file *self, struct error *err) {
    if (!data_file_after(self, "match"))
        return true;
    data_file_fail(self, self->line, err, "this match line comes too late");
    return error_fix(err, "Move it to the top: it holds for the whole file");
}

bool data_file_check_name(const struct data_file *self, const char *at, size_t length,
                          size_t names_so_far, struct error *err) {
    if (length == 0)
        return data_file_fail(self, at, err, "expected a name");
    if (length > DATA_FILE_LONGEST_NAME)
        return data_file_fail(self, at, err, "a name has at most %d bytes", DATA_FILE_LONGEST_NAME);
    if (names_so_far >= DATA_FILE_MOST_NAMES)
        return data_file_fail(self, at, err, "more than %d names", DATA_FILE_MOST_NAMES);
    return true;
}

/* Only a line that can be nothing else: with an = or a [, it may be a mistyped line of ours. */
static bool is_title(const struct data_file *self) {
    size_t plain = strcspn(self->line, "=[\n");
    return *self->line && strchr("\n", self->line[plain]) && !data_file_after(self, "match") &&
           !data_file_after(self, "event") && !data_file_after(self, "group");
}

static bool read_matches(struct data_file *self, const struct cpu_id *cpu, bool *fits,
                         struct error *err) {
    bool any_fits = false;
    for (; data_file_after(self, "match"); data_file_advance(self)) {
        const char *at = data_file_after(self, "match");
        bool line_fits;
        if (!cpu_id_match(cpu, &at, &line_fits, err)) {
            struct error mistake = *err;
            data_file_fail(self, at, err, "%s", mistake.cause);
            return error_fix(err, "%s", mistake.fix);
        }
        self->cpu_specific = true;
        any_fits |= line_fits;
    }
    *fits = any_fits || !self->cpu_specific;
    return true;
}

bool data_file_is_builtin(const char *path) {
    return strcmp(path, BUILTIN_PATH) == 0 || text_starts_with(path, BUILTIN_PATH ":");
}

static bool is_in_folder(const char *path, const char *folder, const char *kind) {
    return text_starts_with(path, folder) && !strchr(path + strlen(folder), '/') &&
           text_ends_with(path, kind);
}

bool data_file_parse_builtin(const char *kind, const char *path, const struct cpu_id *cpu,
                             data_file_parser *parse, void *set, struct error *err) {
    const char *subfolder = strchr(path, ':');
    char folder[64];
    snprintf(folder, sizeof folder, subfolder ? "%s/%s/" : "%s/", kind,
             subfolder ? subfolder + 1 : "");
    bool exists = false;
    for (int specific = 0; specific <= 1; specific++) {
        for (const struct embedded_file *each = embedded_files; each->path; each++) {
            if (!is_in_folder(each->path, folder, kind))
                continue;
            exists = true;
            struct data_file file = {
                .path = each->path, .builtin = true, .line = each->text, .line_number = 1};
            skip_comments(&file);
            if ((data_file_after(&file, "match") != NULL) != specific)
                continue;
            bool fits = false;
            if (!read_matches(&file, cpu, &fits, err) || (fits && !parse(&file, set, err)))
                return false;
        }
    }
    return exists || error_set(err, path, "there are no such built-in %s", kind);
}

static bool builtin_fits(const struct embedded_file *builtin, const struct cpu_id *cpu) {
    struct data_file file = {
        .path = builtin->path, .builtin = true, .line = builtin->text, .line_number = 1};
    struct error reported_on_loading;
    bool fits = false;
    skip_comments(&file);
    return read_matches(&file, cpu, &fits, &reported_on_loading) && fits;
}

bool data_file_builtins_agree(const char *kind, const struct cpu_id *one,
                              const struct cpu_id *other) {
    for (const struct embedded_file *each = embedded_files; each->path; each++)
        if (text_ends_with(each->path, kind) &&
            builtin_fits(each, one) != builtin_fits(each, other))
            return false;
    return true;
}

bool data_file_parse_text(const char *path, const char *text, const struct cpu_id *cpu,
                          data_file_parser *parse, void *set, struct error *err) {
    struct data_file file = {.path = path, .line = text, .line_number = 1};
    skip_comments(&file);
    struct data_file first = file;
    while (is_title(&file))
        data_file_advance(&file);
    if (!*file.line)
        file = first; /* so that the parser says what is wrong with it */
    else if (file.line != first.line)
        log_note("%s:%zu: taking the text before line %zu for a title", path, first.line_number,
                 file.line_number);

    bool fits = false;
    if (!read_matches(&file, cpu, &fits, err))
        return false;
    if (fits)
        return parse(&file, set, err);
    char id[CPU_ID_TEXT_SIZE];
    if (cpu_id_is_known(cpu))
        log_warning("%s is not used: no match line fits %s", path, cpu_id_text(cpu, id));
    else
        log_warning("%s is not used: it has match lines, and the CPU is unknown", path);
    return true;
}

char *keep_text(string_list *texts, const char *text, size_t length) {
    char *copy = ARRAY_RESERVE(texts, texts->count + 1) ? strndup(text, length) : NULL;
    if (copy)
        texts->items[texts->count++] = copy;
    return copy;
}
