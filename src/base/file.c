#include "base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/log.h"
#include "base/scan.h"
#include "base/text.h"

int open_to_read(int dir_fd, const char *path) {
    return openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
}

void close_if_open(int *fd) {
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

void hold_standard_descriptors(void) {
    int fd;
    do
        fd = open("/", O_PATH | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    close_if_open(&fd);
}

bool is_in_procfs(int fd) {
    struct statfs kind;
    return fstatfs(fd, &kind) == 0 && kind.f_type == PROC_SUPER_MAGIC;
}

bool path_exists(int dir_fd, const char *path, ...) {
    char whole[PATH_MAX];
    FORMAT_PATH(whole, path);
    return faccessat(dir_fd, whole, F_OK, 0) == 0;
}

static bool read_to_end(int fd, const char *path, size_t most_bytes, struct buffer *out,
                        struct error *err) {
    enum { STEP = 16384 };
    while (out->length <= most_bytes) {
        char *room = buffer_reserve(out, STEP);
        if (!room)
            return error_no_memory(err);
        ssize_t length = TEMP_FAILURE_RETRY(read(fd, room, STEP));
        if (length <= 0)
            return length == 0 || error_errno(err, path, "read");
        buffer_commit(out, room + length);
    }
    return error_set(err, path, "larger than the limit of %zu bytes", most_bytes);
}

bool read_file(int dir_fd, const char *path, size_t most_bytes, struct buffer *out,
               struct error *err) {
    buffer_clear(out);
    int fd = open_to_read(dir_fd, path);
    if (fd < 0)
        return error_errno(err, path, "open");
    bool done = read_to_end(fd, path, most_bytes, out, err);
    close_if_open(&fd);
    return done;
}

bool read_start(int dir_fd, char *text, size_t size, const char *path, ...) {
    char whole[PATH_MAX];
    FORMAT_PATH(whole, path);
    text[0] = '\0';
    int fd = open_to_read(dir_fd, whole);
    bool done = fd >= 0 && reread_file(fd, text, size);
    close_if_open(&fd);
    return done;
}

bool read_line(int dir_fd, char *text, size_t size, const char *path, ...) {
    char whole[PATH_MAX];
    FORMAT_PATH(whole, path);
    bool done = read_start(dir_fd, text, size, "%s", whole);
    *strchrnul(text, '\n') = '\0';
    text_copy(text, size, text_trim(text));
    return done;
}

bool read_integer(int dir_fd, int64_t *value, const char *path, ...) {
    char whole[PATH_MAX];
    FORMAT_PATH(whole, path);
    int fd = open_to_read(dir_fd, whole);
    bool done = fd >= 0 && reread_integer(fd, value);
    close_if_open(&fd);
    return done;
}

static int compare_naturally(const void *left, const void *right) {
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* Returns an errno, or 0. */
static int add_entries(DIR *folder, string_list *names) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry)
            return errno;
        bool is_dots = strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
        if (!is_dots && !string_list_add(names, entry->d_name))
            return ENOMEM;
    }
}

bool list_folder(int dir_fd, string_list *names, const char *path, ...) {
    char whole[PATH_MAX];
    FORMAT_PATH(whole, path);
    int fd = openat(dir_fd, whole, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        close_if_open(&fd);
        return false;
    }
    int failure = add_entries(folder, names);
    closedir(folder);
    ARRAY_SORT(names, compare_naturally);
    errno = failure;
    return !failure;
}

bool reread_file(int fd, char *text, size_t size) {
    ssize_t length = TEMP_FAILURE_RETRY(pread(fd, text, size - 1, 0));
    text[length < 0 ? 0 : length] = '\0';
    return length >= 0;
}

bool reread_integer(int fd, int64_t *value) {
    char text[32];
    if (!reread_file(fd, text, sizeof text))
        return false;
    const char *at = text + (text[0] == '-');
    uint64_t magnitude;
    if (!scan_unsigned(&at, &magnitude)) {
        errno = EINVAL;
        return false;
    }
    *value = (int64_t)(text[0] == '-' ? -magnitude : magnitude);
    return true;
}

bool write_all(int fd, const void *bytes, size_t length) {
    for (const char *at = bytes; length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, at, length));
        if (written < 0)
            return false;
        at += written;
        length -= (size_t)written;
    }
    return true;
}

void hand_to_sudo_user(int fd) {
    const char *user_text = getenv("SUDO_UID"), *group_text = getenv("SUDO_GID");
    uint64_t user, group;
    if (geteuid() == 0 && user_text && group_text && unsigned_parse(user_text, &user) &&
        unsigned_parse(group_text, &group) && fchown(fd, (uid_t)user, (gid_t)group) != 0)
        log_detail("an output stays root's: %s", strerror(errno));
}
