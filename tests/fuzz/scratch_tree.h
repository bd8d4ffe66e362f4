/* A temporary folder that stands in for a machine's root, until the fuzzer exits. */
#pragma once

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

static char root[] = "/tmp/countertop-fuzz-XXXXXX";
static int root_fd = -1;

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_root(void) { nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

static void make_root(void) {
    if (!mkdtemp(root) || (root_fd = open_to_read(AT_FDCWD, root)) < 0 || atexit(remove_root))
        abort();
}

static void make_folders_for(const char *file) {
    for (const char *slash = file; (slash = strchr(slash + 1, '/'));) {
        char folder[PATH_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - file), file);
        mkdirat(root_fd, folder, 0700);
    }
}
