/* Reading and writing files. Paths are relative to `dir_fd`, which may be AT_FDCWD. Every
 * descriptor is closed on exec. Where there is no `err`, a failure leaves its cause in errno. */
#pragma once

#include <stdarg.h>
#include <stdio.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"

/* Formats the variable arguments that follow `format` into the array `path`. */
#define FORMAT_PATH(path, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(path, sizeof(path), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

int open_to_read(int dir_fd, const char *path);
void close_if_open(int *fd); /* and sets it to -1; keeps errno */
/* Fills each of descriptors 0 to 2 that is closed with one that fails in the same way. Otherwise a
 * file of ours would get the number, and messages would be written into it. */
void hold_standard_descriptors(void);
bool is_in_procfs(int fd); /* and not in a copy or an imitation of it */
bool path_exists(int dir_fd, const char *path, ...) PRINTF_LIKE(2, 3);

/* Replaces the buffer's content with the whole file, which may be a pipe. */
bool read_file(int dir_fd, const char *path, size_t most_bytes, struct buffer *out,
               struct error *err);
/* As much of a file as fits, with a NUL; empty on failure. */
bool read_start(int dir_fd, char *text, size_t size, const char *path, ...) PRINTF_LIKE(4, 5);
/* A one-line file such as sysfs has, trimmed. */
bool read_line(int dir_fd, char *text, size_t size, const char *path, ...) PRINTF_LIKE(4, 5);
bool read_integer(int dir_fd, int64_t *value, const char *path, ...) PRINTF_LIKE(3, 4);
/* Adds a folder's entries but `.` and `..`, in natural order (cpu2 before cpu10). */
bool list_folder(int dir_fd, string_list *names, const char *path, ...) PRINTF_LIKE(3, 4);

/* Reads a small open file again from its start, in one system call, and adds a NUL. */
bool reread_file(int fd, char *text, size_t size);
bool reread_integer(int fd, int64_t *value);

bool write_all(int fd, const void *bytes, size_t length);

/* Gives a file or folder that we made to the user who called sudo, if there is one. */
void hand_to_sudo_user(int fd);
