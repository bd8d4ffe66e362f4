#include "postprocess/output/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/names.h"
#include "base/text.h"

enum { OPEN_FOLDERS = 8, MOST_NAMED = 6 };

struct file_id {
    dev_t device;
    ino_t inode;
};

/* Each folder that gets outputs has a hidden one. In it a file is `new/NAME`, and the one that it
 * replaces is `old/NAME` while the commit may still be undone. */
struct staging {
    struct names folders; /* "" or with a slash at the end */
    string_list hidden;   /* beside them */
    struct names targets;
    ARRAY_OF(struct file_id) inputs;
    bool holds_old_files; /* that could not be put back, so the hidden folders must stay */
};

struct staging *staging_new(struct error *err) {
    struct staging *self = calloc(1, sizeof *self);
    if (!self)
        error_no_memory(err);
    return self;
}

bool staging_protect(struct staging *self, const struct stat *input) {
    struct file_id *id = ARRAY_PUSH(&self->inputs);
    if (id)
        *id = (struct file_id){input->st_dev, input->st_ino};
    return id != NULL;
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static const char *folder_of(const char *path, char folder[PATH_MAX]) {
    snprintf(folder, PATH_MAX, "%.*s", (int)(base_name(path) - path), path);
    return folder;
}

static const char *staged_path(const struct staging *self, const char *target, const char *side,
                               char path[PATH_MAX]) {
    size_t folder = names_find(&self->folders, folder_of(target, path));
    snprintf(path, PATH_MAX, "%s/%s/%s", self->hidden.items[folder], side, base_name(target));
    return path;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    remove(path);
    return 0;
}

/* Twice, as it is often called when memory or descriptors have just been short. */
static void remove_tree(const char *path) {
    for (int i = 0; i < 2; i++)
        nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}

static bool make_side(const char *hidden, const char *side) {
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", hidden, side) < PATH_MAX &&
           mkdir(path, S_IRWXU) == 0;
}

static bool add_hidden_folder(struct staging *self, const char *target, struct error *err) {
    char folder[PATH_MAX], hidden[PATH_MAX + sizeof ".countertop-XXXXXX"];
    if (names_find(&self->folders, folder_of(target, folder)) != NOT_FOUND)
        return true;
    snprintf(hidden, sizeof hidden, "%s.countertop-XXXXXX", folder);
    bool made = mkdtemp(hidden) != NULL;
    if (!made || !make_side(hidden, "new") || !make_side(hidden, "old")) {
        error_errno(err, target, "create it");
        error_fix(err, err->number == ENOENT ? "Make the folder first, or choose another"
                                             : "Choose another place for it");
    } else if (string_list_add(&self->hidden, hidden) &&
               names_add(&self->folders, folder) != NOT_FOUND) {
        return true;
    } else {
        error_no_memory(err);
    }
    if (made)
        remove_tree(hidden);
    return false;
}

/* Renaming over /dev/stdout or a device would replace it for everyone. */
static bool may_replace(const struct staging *self, const char *target, struct error *err) {
    struct stat status;
    bool exists = stat(target, &status) == 0;
    if ((exists && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)) ||
        (text_starts_with(target, "/dev/") && !text_starts_with(target, "/dev/shm/")))
        return error_set(err, target, "only ordinary files can be written");
    ARRAY_EACH (input, &self->inputs)
        if (exists && input->device == status.st_dev && input->inode == status.st_ino) {
            error_set(err, target, "an output would replace this file, which is being read");
            return error_fix(err, "Choose another name or folder for the output");
        }
    return true;
}

bool staging_path(struct staging *self, const char *prefix, const char *suffix, char path[PATH_MAX],
                  struct error *err) {
    char target[PATH_MAX - 64]; /* the rest is for the hidden folder */
    if (snprintf(target, sizeof target, "%s%s", prefix, suffix) >= (int)sizeof target)
        return error_set(err, prefix, "the name is too long");
    if (!may_replace(self, target, err) || !add_hidden_folder(self, target, err))
        return false;
    staged_path(self, target, "new", path);
    return names_add(&self->targets, target) != NOT_FOUND || error_no_memory(err);
}

bool staging_refuse(const char *prefix, const char *suffix, struct error *err) {
    char target[sizeof err->place];
    int number = errno;
    snprintf(target, sizeof target, "%s%s", prefix, suffix);
    errno = number;
    return error_errno(err, target, "write it");
}

int staging_create(struct staging *self, const char *prefix, const char *suffix,
                   struct error *err) {
    char path[PATH_MAX];
    if (!staging_path(self, prefix, suffix, path, err))
        return -1;
    unlink(path); /* from an earlier start of the run */
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        staging_refuse(prefix, suffix, err);
    return fd;
}

bool staging_write(struct staging *self, const char *prefix, const char *suffix,
                   const struct buffer *content, struct error *err) {
    if (content->failed)
        return error_no_memory(err);
    int fd = staging_create(self, prefix, suffix, err);
    if (fd < 0)
        return false;
    bool written =
        write_all(fd, content->data, content->length) || staging_refuse(prefix, suffix, err);
    return (close(fd) == 0 || (written && staging_refuse(prefix, suffix, err))) && written;
}

static int hand_over(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)type, (void)walk;
    int fd = status->st_nlink > 1 && !S_ISDIR(status->st_mode)
                 ? -1
                 : open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0)
        hand_to_sudo_user(fd);
    close_if_open(&fd);
    return 0;
}

static bool has_ending_of(const string_list *names, const char *name) {
    const char *ending = strrchr(name, '.');
    ARRAY_EACH (other, names)
        if (ending && text_ends_with(*other, ending))
            return true;
    return false;
}

/* A folder is replaced, so that no stale chart stays. Files of other kinds in it are someone's own.
 */
static bool keep_foreign_files(const char *old, const char *target) {
    string_list before = {0}, after = {0};
    bool kept =
        list_folder(AT_FDCWD, &before, "%s", old) && list_folder(AT_FDCWD, &after, "%s", target);
    for (size_t i = 0; kept && i < before.count; i++) {
        char from[PATH_MAX + NAME_MAX], to[PATH_MAX + NAME_MAX];
        snprintf(from, sizeof from, "%s/%s", old, before.items[i]);
        snprintf(to, sizeof to, "%s/%s", target, before.items[i]);
        kept = has_ending_of(&after, before.items[i]) || rename(from, to) == 0;
    }
    string_list_free(&before);
    string_list_free(&after);
    return kept;
}

static bool is_folder(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool move_out(struct staging *self, const char *target, bool *moved, struct error *err) {
    char new[PATH_MAX], old[PATH_MAX];
    staged_path(self, target, "new", new);
    staged_path(self, target, "old", old);
    struct stat status;
    if (lstat(new, &status) != 0) /* an output may ask for a path and then not use it */
        return errno == ENOENT || error_errno(err, target, "put it in place");
    if (!S_ISDIR(status.st_mode) && is_folder(target))
        return error_set(err, target, "a folder is in the way of this output");
    if (geteuid() == 0)
        nftw(new, hand_over, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
    /* With a second link, the old file stays in its place until the rename replaces it. */
    bool saved = (!S_ISDIR(status.st_mode) && link(target, old) == 0) || rename(target, old) == 0;
    if ((saved || errno == ENOENT) && rename(new, target) == 0)
        return *moved = true;
    error_errno(err, target, "put it in place");
    self->holds_old_files |= saved && rename(old, target) != 0;
    return false;
}

static void move_back(struct staging *self, const char *target) {
    char path[PATH_MAX];
    rename(target, staged_path(self, target, "new", path));
    self->holds_old_files |=
        rename(staged_path(self, target, "old", path), target) != 0 && errno != ENOENT;
}

static void name_what_was_written(const struct staging *self, const bool *moved) {
    struct buffer text = {0};
    size_t named = 0, count = 0;
    for (int csv = 0; csv < 2; csv++)
        for (size_t i = 0; i < self->targets.list.count; i++) {
            const char *target = self->targets.list.items[i];
            if (moved[i] && text_ends_with(target, ".csv") == csv && count++ < MOST_NAMED)
                buffer_printf(&text, "%s%s%s", named++ ? ", " : "", target,
                              is_folder(target) ? "/" : "");
        }
    if (count > named)
        buffer_printf(&text, " and %zu more", count - named);
    if (count > 0 && !text.failed)
        log_note("wrote %s", text.data);
    buffer_free(&text);
}

bool staging_commit(struct staging *self, struct error *err) {
    const string_list *targets = &self->targets.list;
    bool *moved = calloc(targets->count + 1, sizeof *moved), done = true;
    if (!moved)
        return error_no_memory(err);
    for (size_t i = 0; done && i < targets->count; i++)
        done = move_out(self, targets->items[i], &moved[i], err);
    for (size_t i = 0; i < targets->count; i++) {
        char old[PATH_MAX];
        if (moved[i] && !done)
            move_back(self, targets->items[i]);
        else if (moved[i] && is_folder(staged_path(self, targets->items[i], "old", old)))
            self->holds_old_files |= !keep_foreign_files(old, targets->items[i]);
    }
    if (done)
        name_what_was_written(self, moved);
    free(moved);
    return done;
}

void staging_free(struct staging *self) {
    if (!self)
        return;
    ARRAY_EACH (hidden, &self->hidden)
        if (self->holds_old_files)
            log_warning("earlier files that could not be put back are in %s/old", *hidden);
        else
            remove_tree(*hidden);
    names_free(&self->folders);
    string_list_free(&self->hidden);
    names_free(&self->targets);
    free(self->inputs.items);
    free(self);
}
