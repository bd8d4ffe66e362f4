#include "base/nameless_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int open_nameless_file(struct error *err) {
    const char *named = getenv("TMPDIR"), *folder = named && *named ? named : P_tmpdir;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/countertop-XXXXXX", folder);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd >= 0) {
        unlink(path);
    } else {
        error_errno(err, folder, "create a temporary file");
        error_fix(err, "Set TMPDIR to a folder that can be written");
    }
    return fd;
}
