/* A file of /proc or /sys that stays open, and is read whole in each tick. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* A zeroed one is closed. */
struct kept_file {
    bool is_open;
    int fd;
    char path[96];
    struct buffer text;
};

bool kept_file_open(struct kept_file *self, int root_fd, struct error *err, const char *path, ...)
    PRINTF_LIKE(4, 5);
/* The content, good until the next read; or NULL. It allocates only when the file has grown. */
const char *kept_file_read(struct kept_file *self, struct error *err);
/* Reports content that the parser cannot use. Returns false. */
bool kept_file_malformed(const struct kept_file *self, const char *expected, struct error *err);
void kept_file_close(struct kept_file *self);
