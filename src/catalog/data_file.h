/* What event files and metric files have in common: where they come from, comments, and the `match`
 * lines that they open with. */
#pragma once

#include "base/array.h"
#include "base/buffer.h"
#include "catalog/cpu_id.h"
#include "catalog/formula.h"

#define BUILTIN_PATH "builtin"

enum {
    DATA_FILE_MOST_BYTES = 16 << 20,
    DATA_FILE_MOST_NAMES = 50000,
    DATA_FILE_LONGEST_NAME = 255,
};

struct data_file {
    const char *path;
    bool builtin;
    bool cpu_specific; /* it has `match` lines */
    const char *line;  /* the start of the line being read; at the end, the final NUL */
    size_t line_number;
};

/* Reads the lines that follow the `match` lines into `set`. */
typedef bool data_file_parser(struct data_file *file, void *set, struct error *err);

/* True for "builtin", and for "builtin:NAME", which names a subfolder of built-in files. */
bool data_file_is_builtin(const char *path);
/* Parses the built-in files of a `kind` ("events" or "metrics") that fit `cpu`: the generic ones,
 * then the CPU's own. Of any other it reads only the `match` lines. */
bool data_file_parse_builtin(const char *kind, const char *path, const struct cpu_id *cpu,
                             data_file_parser *parse, void *set, struct error *err);
/* Whether the two CPUs get the same built-in files of that kind. */
bool data_file_builtins_agree(const char *kind, const struct cpu_id *one,
                              const struct cpu_id *other);
/* Parses a user's file, or warns that it is for another CPU. */
bool data_file_parse_text(const char *path, const char *text, const struct cpu_id *cpu,
                          data_file_parser *parse, void *set, struct error *err);

/* Moves to the next line that is neither empty nor a comment. */
void data_file_advance(struct data_file *self);
/* If the line opens with `keyword`, in any case, what follows it; else NULL. */
const char *data_file_after(const struct data_file *self, const char *keyword);
/* `at` points into the line being read. */
struct place data_file_place(const struct data_file *self, const char *at);
bool data_file_fail(const struct data_file *self, const char *at, struct error *err,
                    const char *cause, ...) PRINTF_LIKE(4, 5);
/* Refuses a `match` line that comes too late. */
bool data_file_check_line(const struct data_file *self, struct error *err);
/* Refuses a name that is empty, too long or one too many. */
bool data_file_check_name(const struct data_file *self, const char *at, size_t length,
                          size_t names_so_far, struct error *err);

/* A copy of `length` bytes, which `texts` owns; or NULL when memory ran out. */
char *keep_text(string_list *texts, const char *text, size_t length);
