#include "collect/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"

/* The lock lasts as long as the descriptor, so a collect that was killed leaves none. */
static bool lock(int fd, const char *path, const char *option, struct error *err) {
    if (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
        return true;
    error_set(err, path, "another collect is writing to it");
    return error_fix(err, "Stop that one, or choose another name with %s", option);
}

static bool move_aside(const char *path, const char *option, struct error *err) {
    char old[PATH_MAX + sizeof ".old"];
    snprintf(old, sizeof old, "%s.old", path);
    int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool moved =
        (fd < 0 || lock(fd, path, option, err)) &&
        (rename(path, old) == 0 || error_errno(err, old, "keep the earlier recording there"));
    close_if_open(&fd);
    return moved;
}

int output_file_create(const char *path, const char *option, struct error *err) {
    struct stat found;
    if (lstat(path, &found) == 0 && S_ISREG(found.st_mode) && !move_aside(path, option, err))
        return -1;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    if (fd < 0) {
        error_errno(err, path, "create");
        error_fix(err, "Choose another place with %s", option);
        return -1;
    }
    hand_to_sudo_user(fd);
    if (!lock(fd, path, option, err))
        close_if_open(&fd);
    return fd;
}
