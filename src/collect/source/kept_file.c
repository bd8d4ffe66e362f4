#include "collect/source/kept_file.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

bool kept_file_open(struct kept_file *self, int root_fd, struct error *err, const char *path, ...) {
    va_list arguments;
    va_start(arguments, path);
    vsnprintf(self->path, sizeof self->path, path, arguments);
    va_end(arguments);
    self->fd = open_to_read(root_fd, self->path);
    self->is_open = self->fd >= 0;
    return self->is_open || error_errno(err, self->path, "open");
}

/* A short read is not the end: the kernel hands out long lists a page at a time. */
const char *kept_file_read(struct kept_file *self, struct error *err) {
    enum { LEAST_ROOM = 1024, LARGEST_FILE = 256 << 20 };
    struct buffer *text = &self->text;
    buffer_clear(text);
    char *room;
    while (text->length < LARGEST_FILE && (room = buffer_reserve(text, LEAST_ROOM))) {
        ssize_t length =
            pread(self->fd, room, text->capacity - text->length - 1, (off_t)text->length);
        if (length == 0)
            return text->data;
        if (length > 0) {
            buffer_commit(text, room + length);
        } else if (errno != EINTR) {
            error_errno(err, self->path, "read");
            return NULL;
        }
    }
    error_no_memory(err);
    return NULL;
}

bool kept_file_malformed(const struct kept_file *self, const char *expected, struct error *err) {
    error_set(err, self->path, "found no %s", expected);
    return error_fix(err, "Report this file's content as a bug");
}

void kept_file_close(struct kept_file *self) {
    if (self->is_open)
        close_if_open(&self->fd);
    self->is_open = false;
    buffer_free(&self->text);
}
