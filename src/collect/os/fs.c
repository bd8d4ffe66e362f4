/* Size, free space and inodes for each mounted file system. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "base/map.h"
#include "collect/kept_file.h"
#include "collect/os/background.h"
#include "collect/os/mounts.h"
#include "collect/source.h"

enum { SIZE, USED, AVAILABLE, INODES, INODES_USED, GROWN, SHRUNK, COLUMN_COUNT };
static const struct column columns[COLUMN_COUNT] = {
    [SIZE] = GAUGE("fs_size_bytes", "bytes"),
    [USED] = GAUGE("fs_used_bytes", "bytes"),
    [AVAILABLE] = GAUGE("fs_available_bytes", "bytes"),
    [INODES] = GAUGE("fs_inodes", "count"),
    [INODES_USED] = GAUGE("fs_inodes_used", "count"),
    [GROWN] = COUNTER("fs_grown_bytes", "bytes"),
    [SHRUNK] = COUNTER("fs_shrunk_bytes", "bytes"),
};

/* A mount is asked by its path each time: a descriptor would keep it from being unmounted. */
struct mount_place {
    bool check_device; /* under --root, the path may lead to another file system than the host's */
    dev_t device;
    const char *own_path; /* for then: our own mount of that device, after `path`; or empty */
    char path[];
};

struct answer {
    int failure; /* an errno */
    struct statfs sizes;
};

struct filesystem {
    char *point, *type, *source;
    dev_t device;
    bool listed, is_new, only_when_full;
    struct mount_place *place;     /* for one that is asked in the tick, */
    struct background *background; /* or else this owns the place */
};

struct fs {
    struct context *context;
    struct kept_file mountinfo;
    char prefix[PATH_MAX]; /* before each mount point */
    bool stale;
    struct buffer own_text; /* under --root in a container, what is mounted into it */
    mount_list own_mounts;
    ARRAY_OF(struct filesystem) filesystems;
};

static void ask_path(const struct mount_place *place, const char *path, struct answer *answer) {
    struct stat found;
    answer->failure = statfs(path, &answer->sizes) == 0 ? 0 : errno;
    if (!answer->failure && place->check_device &&
        (stat(path, &found) != 0 || found.st_dev != place->device))
        answer->failure = EXDEV;
}

static void ask_place(void *data, void *result) {
    const struct mount_place *place = data;
    struct answer *answer = result;
    ask_path(place, place->path, answer);
    if (answer->failure && *place->own_path)
        ask_path(place, place->own_path, answer);
}

static void filesystem_free(struct filesystem *filesystem) {
    background_stop(filesystem->background);
    free(filesystem->place);
    free(filesystem->point);
    free(filesystem->type);
    free(filesystem->source);
    *filesystem = (struct filesystem){0};
}

static void fs_close(void *state) {
    struct fs *self = state;
    ARRAY_EACH (filesystem, &self->filesystems)
        filesystem_free(filesystem);
    free(self->filesystems.items);
    kept_file_close(&self->mountinfo);
    buffer_free(&self->own_text);
    free(self->own_mounts.items);
    free(self);
}

static bool open_mountinfo(struct fs *self, struct error *err) {
    const struct context *context = self->context;
    bool through_init = context->foreign_root && path_exists(context->root_fd, "proc/1/mountinfo");
    /* Process 1's root shows the host's mounts even if only /proc is mounted under --root. */
    if (context->foreign_root)
        snprintf(self->prefix, sizeof self->prefix, "%s%s", context->root,
                 through_init && path_exists(context->root_fd, "proc/1/root/.") ? "/proc/1/root"
                                                                                : "");
    return kept_file_open(&self->mountinfo, context->root_fd, err, "proc/%s/mountinfo",
                          through_init ? "1" : "self");
}

/* Any folder of the host's that a container is given tells how full its file system is. Device
 * numbers compare only if --root shows the running kernel. */
static void read_own_mounts(struct fs *self) {
    enum { LARGEST_MOUNTINFO = 16 << 20 };
    struct error unimportant;
    if (self->context->foreign_root && is_in_procfs(self->mountinfo.fd) &&
        read_file(AT_FDCWD, "/proc/self/mountinfo", LARGEST_MOUNTINFO, &self->own_text,
                  &unimportant))
        mounts_parse(self->own_text.data, &self->own_mounts);
}

static const char *own_mount_of(const struct fs *self, dev_t device) {
    ARRAY_EACH (own, &self->own_mounts)
        if (own->device == device)
            return own->point;
    return "";
}

static void *fs_open(struct context *context, struct error *err) {
    struct fs *self = allocate(sizeof *self, err);
    if (!self)
        return NULL;
    self->context = context;
    self->stale = true;
    bool opened = open_mountinfo(self, err);
    if (opened)
        read_own_mounts(self);
    return source_opened(self, opened, fs_close);
}

static bool add_filesystem(struct fs *self, const struct mount *mount, struct error *err) {
    const char *own_path = own_mount_of(self, mount->device);
    size_t path_size = strlen(self->prefix) + strlen(mount->point) + 1;
    struct filesystem fresh = {.point = strdup(mount->point),
                               .type = strdup(mount->type),
                               .source = strdup(mount->source),
                               .device = mount->device,
                               .listed = true,
                               .is_new = true,
                               .only_when_full = mount->only_when_full,
                               .place =
                                   malloc(sizeof *fresh.place + path_size + strlen(own_path) + 1)};
    bool made = (fresh.point && fresh.type && fresh.source && fresh.place &&
                 ARRAY_RESERVE(&self->filesystems, self->filesystems.count + 1));
    if (!made) {
        filesystem_free(&fresh);
        return error_no_memory(err);
    }
    /* btrfs gives each subvolume a device number that mountinfo does not show. */
    fresh.place->check_device = self->context->foreign_root && strcmp(mount->type, "btrfs") != 0;
    fresh.place->device = mount->device;
    stpcpy(stpcpy(fresh.place->path, self->prefix), mount->point);
    fresh.place->own_path = memcpy(fresh.place->path + path_size, own_path, strlen(own_path) + 1);
    if (mount->may_hang) {
        struct background_job job = {.read = ask_place,
                                     .release = free,
                                     .data = fresh.place,
                                     .result_size = sizeof(struct answer),
                                     .needs = NEEDS_TO_READ_ALL};
        fresh.place = NULL;
        fresh.background = background_start(job, err);
        if (!fresh.background) {
            filesystem_free(&fresh);
            return false;
        }
    }
    self->filesystems.items[self->filesystems.count++] = fresh;
    return true;
}

static void remove_unlisted(struct fs *self) {
    size_t kept = 0;
    ARRAY_EACH (filesystem, &self->filesystems) {
        if (filesystem->listed)
            self->filesystems.items[kept++] = *filesystem;
        else
            filesystem_free(filesystem);
    }
    self->filesystems.count = kept;
}

/* `points` numbers the file systems that were there before. */
static bool keep_or_add(struct fs *self, const struct map *points, const struct mount *mount,
                        struct error *err) {
    size_t number = map_find(points, mount->point, strlen(mount->point));
    struct filesystem *known = number == NOT_FOUND ? NULL : &self->filesystems.items[number];
    if (!known || known->device != mount->device || mount->may_hang != (known->background != NULL))
        return add_filesystem(self, mount, err);
    known->listed = true;
    return true;
}

static bool adopt(struct fs *self, const mount_list *mounts, struct error *err) {
    struct map points = {0};
    ARRAY_EACH (known, &self->filesystems) {
        known->listed = false;
        if (map_add(&points, known->point, strlen(known->point)) == NOT_FOUND) {
            map_free(&points);
            return error_no_memory(err);
        }
    }
    ARRAY_EACH (mount, mounts)
        if (mount->wanted && !keep_or_add(self, &points, mount, err))
            context_skip(self->context, mount->point, err);
    map_free(&points);
    remove_unlisted(self);
    return true;
}

static bool follow_mounts(struct fs *self, struct error *err) {
    struct pollfd change = {.fd = self->mountinfo.fd, .events = POLLPRI};
    self->stale |= poll(&change, 1, 0) != 0;
    if (!self->stale)
        return true;
    mount_list mounts = {0};
    char *text = kept_file_read(&self->mountinfo, err);
    bool read =
        text && (mounts_parse(text, &mounts) || error_no_memory(err)) && adopt(self, &mounts, err);
    free(mounts.items);
    self->stale = !read;
    return read;
}

static void explain_silence(const struct fs *self, const struct filesystem *filesystem,
                            const struct answer *answer) {
    struct error why;
    if (!answer && background_overdue_ns(filesystem->background) < NS_PER_SECOND &&
        !self->context->last_sample)
        return;
    if (!answer) {
        error_set(&why, NULL, "this %s mount does not answer; its cells are empty until it does",
                  filesystem->type);
    } else if (answer->failure == EXDEV ||
               (answer->failure == ENOENT && self->context->foreign_root)) {
        error_set(&why, NULL, "this mount cannot be reached under --root");
        error_fix(&why, "Mount the host's / there with its submounts, or add CAP_SYS_PTRACE");
    } else {
        errno = answer->failure;
        error_errno(&why, NULL, "read its size");
    }
    context_skip(self->context, filesystem->point, &why);
}

static void set_sizes(struct row *row, const struct statfs *sizes) {
    uint64_t block = (uint64_t)(sizes->f_frsize ? sizes->f_frsize : sizes->f_bsize);
    if (sizes->f_bfree <= sizes->f_blocks) {
        uint64_t used = (sizes->f_blocks - sizes->f_bfree) * block;
        row_set(row, SIZE, sizes->f_blocks * block);
        row_set(row, USED, used);
        /* How the used space changed: each is the rise of a total, with a fall taken as none. */
        row_set_unsteady(row, GROWN, used);
        row_set_unsteady(row, SHRUNK, UINT64_MAX - used);
        row_set(row, AVAILABLE, sizes->f_bavail * block);
    }
    /* btrfs and FAT have no fixed number of inodes, and say 0. */
    if (sizes->f_files && sizes->f_ffree <= sizes->f_files) {
        row_set(row, INODES, sizes->f_files);
        row_set(row, INODES_USED, sizes->f_files - sizes->f_ffree);
    }
    if (!sizes->f_blocks)
        row_hide(row);
}

/* There may be thousands of these, so each is asked only in some of the samples. */
static bool has_filled_up(const struct fs *self, const struct filesystem *filesystem) {
    enum { LEAST_SAMPLES_APART = 5, MOST_IN_A_SAMPLE = 32, FULL_PERCENT = 80 };
    size_t apart = LEAST_SAMPLES_APART + self->filesystems.count / MOST_IN_A_SAMPLE;
    size_t turn = (size_t)(filesystem - self->filesystems.items) + self->context->samples;
    if (!filesystem->is_new && !self->context->last_sample && turn % apart != 0)
        return false;
    struct answer answer;
    ask_place(filesystem->place, &answer);
    const struct statfs *sizes = &answer.sizes;
    return !answer.failure && (sizes->f_bfree * 100 < sizes->f_blocks * (100 - FULL_PERCENT) ||
                               sizes->f_ffree * 100 < sizes->f_files * (100 - FULL_PERCENT));
}

static bool fs_sample(void *state, struct rows *rows, struct error *err) {
    struct fs *self = state;
    if (!follow_mounts(self, err))
        return false;
    ARRAY_EACH (filesystem, &self->filesystems)
        if (filesystem->background)
            background_ask(filesystem->background);
    int64_t deadline_ns = background_deadline(self->context);
    ARRAY_EACH (filesystem, &self->filesystems) {
        if (filesystem->only_when_full && !has_filled_up(self, filesystem)) {
            filesystem->is_new = false;
            continue;
        }
        filesystem->only_when_full = false;
        struct answer direct;
        if (filesystem->place)
            ask_place(filesystem->place, &direct);
        const struct answer *answer =
            filesystem->place ? &direct : background_take(filesystem->background, deadline_ns);
        struct row *row = rows_get(rows, SCOPE_FS, filesystem->point);
        if (filesystem->is_new)
            row_restart(row); /* another file system may have been mounted here before */
        filesystem->is_new = false;
        row_describe(row, "device", filesystem->source);
        row_describe(row, "type", filesystem->type);
        if (answer && !answer->failure)
            set_sizes(row, &answer->sizes);
        else
            explain_silence(self, filesystem, answer);
    }
    return true;
}

const struct source fs_source = {.name = "fs",
                                 .summary = "size, used and free space, and inodes for each mount",
                                 .needs = NEEDS_TO_READ_ALL,
                                 .open = fs_open,
                                 .columns = FIXED_COLUMNS(columns),
                                 .sample = fs_sample,
                                 .close = fs_close};
