#include "engine/merge/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/log.h"
#include "base/nameless_file.h"
#include "base/progress.h"
#include "base/text.h"
#include "format/segment_name.h"
#include "s3/download.h"

enum { MOST_FOLDER_DEPTH = 16 };

#define STANDARD_INPUT_NAME "standard input"

static struct input_file *add_file(struct files *self, const char *name, bool was_found,
                                   struct error *err) {
    char *copy = strdup(name);
    struct input_file *file = copy ? ARRAY_PUSH(&self->list) : NULL;
    if (file) {
        *file = (struct input_file){.name = copy, .was_found = was_found};
    } else {
        free(copy);
        error_no_memory(err);
    }
    return file;
}

static void note_segment(struct files *self, const struct segment_name *segment) {
    if (segment_name_is_open(segment) || range_reach(&self->selection.range) == INT64_MAX)
        return;
    int64_t *latest_ns = map_put(&self->latest_starts, segment->boot, SEGMENT_BOOT_DIGITS);
    if (latest_ns && segment->start_ns > *latest_ns)
        *latest_ns = segment->start_ns;
}

/* For a range that counts back from the end, once all names have been seen. A name does not say its
 * host, but no host ends before the latest segment of one of its boots starts. */
static bool is_long_before_end(struct files *self, const char *path) {
    struct segment_name segment;
    if (!self->latest_starts.count ||
        !(segment_name_parse(path, &segment) || segment_side_parse(path, &segment)))
        return false;
    const int64_t *latest_ns = map_get(&self->latest_starts, segment.boot, SEGMENT_BOOT_DIGITS);
    bool is_early = latest_ns && segment.end_ns <= *latest_ns - range_reach(&self->selection.range);
    self->out_of_range += is_early;
    return is_early;
}

static bool is_in_range(struct files *self, const char *path) {
    struct segment_name segment;
    if (segment_name_parse(path, &segment))
        note_segment(self, &segment);
    else if (!segment_side_parse(path, &segment))
        return true;
    bool wanted = range_may_touch(&self->selection.range, segment.start_ns, segment.end_ns);
    self->out_of_range += !wanted;
    return wanted;
}

/* Hidden files are temporary ones, FILE.old is a recording that its owner replaced, and
 * PREFIX.charts holds results. */
static bool is_passed_over(const char *path) {
    const char *name = basename(path);
    return name[0] == '.' || !name[0] || text_ends_with(name, ".old") ||
           text_ends_with(name, ".charts");
}

static bool add_copy(struct files *self, const char *name, bool was_found, int fd,
                     struct error *err) {
    struct input_file *file = add_file(self, name, was_found, err);
    if (file && self->spool < 0)
        self->spool = open_nameless_file(err);
    if (!file || self->spool < 0)
        return false;
    if (fstat(fd, &file->status) != 0)
        return error_errno(err, name, "read it");
    file->is_spooled = true;
    file->offset = self->spool_size;
    char bytes[64 * 1024];
    ssize_t got;
    while ((got = read(fd, bytes, sizeof bytes)) != 0) {
        if (!interrupt_check(err))
            return false;
        if (got < 0)
            return error_errno(err, name, "read it");
        if (!write_all(self->spool, bytes, (size_t)got)) {
            error_errno(err, name, "keep a copy of it");
            return error_fix(err, "Set TMPDIR to a folder with room for the input");
        }
        file->size += (uint64_t)got;
    }
    self->spool_size += file->size;
    return true;
}

static bool add_regular(struct files *self, const char *path, bool was_found,
                        const struct stat *status, struct error *err) {
    if (!is_in_range(self, path))
        return true;
    struct input_file *file = add_file(self, path, was_found, err);
    if (!file)
        return false;
    file->size = (uint64_t)status->st_size;
    file->status = *status;
    return true;
}

static bool add_folder(struct files *self, const char *folder, size_t depth, struct error *err) {
    string_list names = {0};
    bool done = list_folder(AT_FDCWD, &names, "%s", folder) || error_errno(err, folder, "list it");
    for (size_t i = 0; done && i < names.count; i++) {
        char path[PATH_MAX];
        struct stat own, status;
        int length = snprintf(path, sizeof path, "%s%s%s", folder,
                              text_ends_with(folder, "/") ? "" : "/", names.items[i]);
        if (length >= PATH_MAX || is_passed_over(path))
            continue;
        if (lstat(path, &own) != 0 || stat(path, &status) != 0)
            done = errno == ENOENT || error_errno(err, path, "open it");
        else if (S_ISREG(status.st_mode))
            done = add_regular(self, path, true, &status, err);
        else if (S_ISDIR(own.st_mode)) /* a link to a folder could lead in a circle */
            done = depth < MOST_FOLDER_DEPTH
                       ? add_folder(self, path, depth + 1, err)
                       : error_set(err, path, "it is more than %d folders deep", MOST_FOLDER_DEPTH);
    }
    string_list_free(&names);
    return done;
}

struct download {
    struct files *files;
    struct s3_location location;
    string_list keys;
    struct progress progress;
};

static bool take_key(const char *key, void *argument, struct error *err) {
    struct download *download = argument;
    return interrupt_check(err) && (is_passed_over(key) || !is_in_range(download->files, key) ||
                                    string_list_add(&download->keys, key) || error_no_memory(err));
}

static bool take_object(size_t index, int fd, void *argument, struct error *err) {
    struct download *download = argument;
    const char *key = download->keys.items[index];
    char name[sizeof download->location + sizeof "s3:///"];
    snprintf(name, sizeof name, "s3://%s/%s", download->location.bucket, key);
    progress_update(&download->progress, (double)index / (double)download->keys.count);
    return add_copy(download->files, name, strcmp(key, download->location.key) != 0, fd, err);
}

static void drop_early_keys(struct download *download) {
    size_t kept = 0;
    ARRAY_EACH (key, &download->keys) {
        if (is_long_before_end(download->files, *key))
            free(*key);
        else
            download->keys.items[kept++] = *key;
    }
    download->keys.count = kept;
}

static bool add_bucket(struct files *self, const char *url, struct error *err) {
    struct download download = {.files = self, .progress = progress_start("downloading")};
    if (!s3_location_parse(url, &download.location, err))
        return false;
    struct s3_client *client = s3_open(download.location.bucket, err);
    const struct range *range = &self->selection.range;
    bool is_known = range_is_resolved(range);
    bool done = client && s3_list_between(
                              client, download.location.key, is_known ? range->from.ns : INT64_MIN,
                              is_known ? range->to.ns : INT64_MAX, take_key, &download, err);
    drop_early_keys(&download);
    done = done && s3_download_all(client, &download.keys, take_object, &download, err);
    progress_end(&download.progress);
    s3_close(client);
    string_list_free(&download.keys);
    return done;
}

static bool add_path(struct files *self, const char *path, struct error *err) {
    struct stat status;
    if (stat(path, &status) != 0) {
        error_errno(err, path, "open it");
        return err->number == ENOENT && strcmp(path, RECORDING_DEFAULT_PATH) == 0 &&
               error_fix(err, "Record first, with sudo ./collect --timeout 10, or name a file");
    }
    if (S_ISREG(status.st_mode))
        return add_regular(self, path, false, &status, err);
    if (S_ISDIR(status.st_mode))
        return add_folder(self, path, 0, err);
    if (!S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode))
        return error_set(err, path, "this is a device, and not a recording");
    int fd = open_to_read(AT_FDCWD, path);
    bool done = fd >= 0 ? add_copy(self, path, false, fd, err) : error_errno(err, path, "open it");
    close_if_open(&fd);
    return done;
}

static bool add_operand(struct files *self, const char *operand, struct error *err) {
    if (self->selection.follow)
        return add_file(self, operand, false, err) != NULL;
    if (strcmp(operand, "-") == 0)
        return add_copy(self, STANDARD_INPUT_NAME, false, STDIN_FILENO, err);
    return s3_is_url(operand) ? add_bucket(self, operand, err) : add_path(self, operand, err);
}

bool files_gather(struct files *self, const struct selection *what, struct error *err) {
    *self = (struct files){.selection = *what, .latest_starts = MAP_OF(int64_t), .spool = -1};
    ARRAY_EACH (operand, &what->operands) {
        size_t before = self->list.count + self->out_of_range;
        if (!add_operand(self, *operand, err))
            return false;
        if (self->list.count + self->out_of_range > before)
            continue;
        /* A bucket's days and hosts are named without knowing which of them have segments. */
        bool is_last = operand == what->operands.items + what->operands.count - 1;
        if (!s3_is_url(*operand) || (is_last && before == 0))
            return error_set(err, *operand, "it holds no files");
        log_warning("%s: it holds no files", *operand);
    }
    size_t kept = 0;
    ARRAY_EACH (file, &self->list) {
        if (is_long_before_end(self, file->name))
            free(file->name);
        else
            self->list.items[kept++] = *file;
    }
    self->list.count = kept;
    return true;
}

bool is_finished_segment(const struct input_file *file) {
    struct segment_name name;
    return segment_name_parse(file->name, &name) && !segment_name_is_open(&name);
}

bool files_open(const struct files *self, const struct input_file *file, struct reader *reader,
                struct error *err) {
    const char *name = strcmp(file->name, "-") == 0 ? STANDARD_INPUT_NAME : file->name;
    bool follows = self->selection.follow && !is_finished_segment(file); /* which cannot grow */
    struct stream *stream;
    if (file->is_spooled)
        stream = stream_open_span(self->spool, file->offset, file->size, name, err);
    else if (follows)
        stream = stream_follow(file->name, name, err);
    else
        stream = stream_open(file->name, name, err);
    *reader = (struct reader){0};
    return stream && reader_open(reader, stream, err);
}

void files_free(struct files *self) {
    ARRAY_EACH (file, &self->list)
        free(file->name);
    free(self->list.items);
    map_free(&self->latest_starts);
    close_if_open(&self->spool);
}
