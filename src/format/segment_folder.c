#include "format/segment_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { DEEPEST_LINK = 8 };

static int walk(int from_fd, const char *path, enum folder_creation creation, int depth);

/* We follow it ourselves, as it may lead on through a stranger's link. The text of a link in /proc,
 * such as 1/root, does not say where it leads. */
static int open_target(int parent_fd, const char *name, int link_fd, int depth) {
    char target[PATH_MAX] = "";
    if (is_in_procfs(parent_fd))
        return openat(parent_fd, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
    errno = ELOOP;
    return depth < DEEPEST_LINK && readlinkat(link_fd, "", target, sizeof target - 1) > 0
               ? walk(parent_fd, target, FOLDER_MUST_EXIST, depth + 1)
               : -1;
}

/* The link is held open, so that its owner and its text are those of one and the same. */
static int follow_if_trusted(int parent_fd, const char *name, int depth) {
    struct stat link, target;
    int link_fd = openat(parent_fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    int fd = link_fd >= 0 && fstat(link_fd, &link) == 0
                 ? open_target(parent_fd, name, link_fd, depth)
                 : -1;
    close_if_open(&link_fd);
    if (fd < 0 || link.st_uid == 0 || link.st_uid == geteuid() ||
        (fstat(fd, &target) == 0 && target.st_uid == link.st_uid))
        return fd;
    close(fd);
    errno = ELOOP;
    return -1;
}

static int open_step(int parent_fd, const char *name, bool last, enum folder_creation creation,
                     int depth) {
    struct stat found;
    bool made = false;
    if (fstatat(parent_fd, name, &found, AT_SYMLINK_NOFOLLOW) != 0) {
        if (errno != ENOENT || creation == FOLDER_MUST_EXIST)
            return -1;
        made = mkdirat(parent_fd, name, creation == FOLDER_PRIVATE ? 0700 : 0750) == 0;
        if (!made && errno != EEXIST)
            return -1;
    } else if (S_ISLNK(found.st_mode)) {
        errno = ELOOP;
        return last && depth == 0 ? -1 : follow_if_trusted(parent_fd, name, depth);
    }
    int fd =
        openat(parent_fd, name, (made ? O_RDONLY : O_PATH) | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && made && creation == FOLDER_FOR_USER)
        hand_to_sudo_user(fd);
    return fd;
}

static char *next_step(char **rest) {
    char *name;
    do
        name = strsep(rest, "/");
    while (name && (!*name || strcmp(name, ".") == 0));
    return name;
}

/* `depth` counts the links whose text this path is part of. */
static int walk(int from_fd, const char *path, enum folder_creation creation, int depth) {
    char copy[PATH_MAX], *rest = copy;
    if (!text_copy(copy, sizeof copy, path)) {
        errno = ENAMETOOLONG;
        return -1;
    }
    int fd = openat(from_fd, *path == '/' ? "/" : ".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (char *name = next_step(&rest), *following; fd >= 0 && name; name = following) {
        following = next_step(&rest);
        int parent_fd = fd;
        fd = open_step(parent_fd, name, !following, creation, depth);
        close_if_open(&parent_fd);
    }
    return fd;
}

int segment_folder_open(const char *path, enum folder_creation creation, struct error *err) {
    int place_fd = walk(AT_FDCWD, path, creation, 0);
    int fd = place_fd < 0 ? -1 : open_to_read(place_fd, ".");
    close_if_open(&place_fd);
    if (fd < 0 && errno == ELOOP) {
        error_set(err, path, "is or leads through a symbolic link, which is not followed");
        error_fix(err, "Give the folder's own path");
    } else if (fd < 0) {
        error_errno(err, path, "open the folder");
    }
    return fd;
}

static int compare_starts(const void *left, const void *right) {
    const struct segment_name *a = &((const struct segment_file *)left)->name;
    const struct segment_name *b = &((const struct segment_file *)right)->name;
    return COMPARE(a->start_ns, b->start_ns) ?: strcmp(b->side, a->side);
}

static bool add_if_segment(int folder_fd, const char *file_name, segment_list *list) {
    struct segment_name name;
    struct stat found;
    if (!segment_name_parse(file_name, &name) && !segment_side_parse(file_name, &name))
        return true;
    if (fstatat(folder_fd, file_name, &found, AT_SYMLINK_NOFOLLOW) != 0)
        return errno == ENOENT;
    if (!S_ISREG(found.st_mode))
        return true;
    struct segment_file *added = ARRAY_PUSH(list);
    if (added)
        *added = (struct segment_file){.name = name, .size = (uint64_t)found.st_size};
    else
        errno = ENOMEM;
    return added != NULL;
}

/* Not through list_folder: a month of segments is too many names to hold and sort as text. */
bool segment_folder_list_all(int folder_fd, const char *path, segment_list *list,
                             struct error *err) {
    list->count = 0;
    int fd = open_to_read(folder_fd, ".");
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        close_if_open(&fd);
        return error_errno(err, path, "list");
    }
    const struct dirent *entry;
    do
        errno = 0;
    while ((entry = readdir(folder)) && add_if_segment(folder_fd, entry->d_name, list));
    bool done = !errno || error_errno(err, path, "list");
    closedir(folder);
    ARRAY_SORT(list, compare_starts);
    return done;
}

bool segment_folder_list(int folder_fd, const char *path, segment_list *list, struct error *err) {
    bool done = segment_folder_list_all(folder_fd, path, list, err);
    size_t kept = 0;
    ARRAY_EACH (file, list)
        if (!*file->name.side)
            list->items[kept++] = *file;
    list->count = kept;
    return done;
}

int segment_folder_open_file(int folder_fd, const char *file_name) {
    return openat(folder_fd, file_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

int segment_folder_claim(int folder_fd, const char *file_name) {
    int fd = segment_folder_open_file(folder_fd, file_name);
    struct stat found;
    /* Where the file system has no locks, we do without. */
    if (fd >= 0 && (flock(fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        fstat(fd, &found) == 0) {
        if (S_ISREG(found.st_mode) && found.st_nlink > 0)
            return fd;
        errno = ENOENT;
    }
    close_if_open(&fd);
    return -1;
}
