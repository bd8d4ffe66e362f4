#include "collect/sink/segment_finish.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "base/file.h"
#include "base/log.h"
#include "collect/output_file.h"
#include "collect/sink/segment_trim.h"
#include "format/writer.h"

/* The dot hides it from readers. One name will do, as the folder has one writer. */
#define TEMPORARY_NAME ".countertop-segment.tmp"
enum { CHUNK = 32 << 10 };

struct compression {
    ZSTD_CCtx *zstd;
    int fd;
    const char *place;
};

int segment_create_file(const struct segment_home *home, const char *file_name, mode_t mode) {
    int fd = openat(home->fd, file_name, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, mode);
    if (fd >= 0 && home->for_user)
        hand_to_sudo_user(fd);
    return fd;
}

static bool measure(int fd, struct segment_trim *trim) {
    char chunk[CHUNK];
    ssize_t length;
    while ((length = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0)
        segment_trim_feed(trim, chunk, (size_t)length);
    return length == 0;
}

static bool check_zstd(size_t result, const struct compression *self, struct error *err) {
    return !ZSTD_isError(result) ||
           error_set(err, self->place, "cannot compress: %s", ZSTD_getErrorName(result));
}

/* Rows resemble those just before them, so a small window loses little and bounds the memory. This
 * strategy comes within 5% of level 19 on our rows, in a fifteenth of the time. */
static bool set_up(const struct compression *self, uint64_t length, struct error *err) {
    static const struct {
        ZSTD_cParameter name;
        int value;
    } parameters[] = {{ZSTD_c_strategy, ZSTD_btopt}, {ZSTD_c_windowLog, 17},  {ZSTD_c_hashLog, 15},
                      {ZSTD_c_chainLog, 15},         {ZSTD_c_searchLog, 3},   {ZSTD_c_minMatch, 5},
                      {ZSTD_c_targetLength, 32},     {ZSTD_c_checksumFlag, 1}};
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (!check_zstd(ZSTD_CCtx_setParameter(self->zstd, parameters[i].name, parameters[i].value),
                        self, err))
            return false;
    return check_zstd(ZSTD_CCtx_setPledgedSrcSize(self->zstd, length), self, err);
}

static bool compress(const struct compression *self, const void *bytes, size_t length,
                     ZSTD_EndDirective directive, struct error *err) {
    ZSTD_inBuffer in = {.src = bytes, .size = length};
    size_t unflushed;
    do {
        char chunk[CHUNK];
        ZSTD_outBuffer out = {.dst = chunk, .size = sizeof chunk};
        unflushed = ZSTD_compressStream2(self->zstd, &out, &in, directive);
        if (!check_zstd(unflushed, self, err))
            return false;
        if (!write_all(self->fd, chunk, out.pos))
            return error_errno(err, self->place, "write a finished segment");
    } while (directive == ZSTD_e_end ? unflushed > 0 : in.pos < in.size);
    return true;
}

static bool compress_start_of(const struct compression *self, int fd, uint64_t length,
                              struct error *err) {
    for (uint64_t offset = 0; offset < length;) {
        char chunk[CHUNK];
        size_t wanted = length - offset < CHUNK ? (size_t)(length - offset) : CHUNK;
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, chunk, wanted, (off_t)offset));
        if (got <= 0)
            return got < 0 ? error_errno(err, self->place, "read a segment")
                           : error_set(err, self->place, "a segment shrank while it was read");
        if (!compress(self, chunk, (size_t)got, ZSTD_e_continue, err))
            return false;
        offset += (uint64_t)got;
    }
    return true;
}

static bool write_temporary(const struct segment_home *home, int plain_fd,
                            const struct segment_trim *trim, struct error *err) {
    struct buffer end_line = {0};
    if (!trim->has_end_line)
        recording_append_timed(&end_line, "end", trim->last_ns, "recovered");
    struct stat plain;
    mode_t mode = fstat(plain_fd, &plain) == 0 ? plain.st_mode & OUTPUT_FILE_MODE : S_IRUSR;
    unlinkat(home->fd, TEMPORARY_NAME, 0);
    struct compression self = {.zstd = ZSTD_createCCtx(),
                               .fd = segment_create_file(home, TEMPORARY_NAME, mode),
                               .place = home->path};
    bool done =
        (self.fd >= 0 || error_errno(err, home->path, "create a finished segment")) &&
        ((self.zstd && !end_line.failed) || error_no_memory(err)) &&
        set_up(&self, trim->whole_length + end_line.length, err) &&
        compress_start_of(&self, plain_fd, trim->whole_length, err) &&
        compress(&self, buffer_text(&end_line), end_line.length, ZSTD_e_end, err) &&
        (fdatasync(self.fd) == 0 || error_errno(err, home->path, "write a finished segment"));
    close_if_open(&self.fd);
    ZSTD_freeCCtx(self.zstd);
    buffer_free(&end_line);
    return done;
}

static bool publish(const struct segment_home *home, int plain_fd, struct segment_name name,
                    const struct segment_trim *trim, struct error *err) {
    char file_name[SEGMENT_NAME_SIZE];
    name.end_ns = trim->last_ns;
    segment_name_format(&name, file_name);
    bool done = write_temporary(home, plain_fd, trim, err) &&
                ((renameat(home->fd, TEMPORARY_NAME, home->fd, file_name) == 0 &&
                  (fsync(home->fd) == 0 || errno == EINVAL)) ||
                 error_errno(err, home->path, "name a finished segment"));
    if (!done)
        unlinkat(home->fd, TEMPORARY_NAME, 0);
    else if (!trim->has_end_line)
        log_note("recovered the whole intervals of an interrupted segment as %s", file_name);
    else
        log_detail("finished %s", file_name);
    return done;
}

static bool delete_plain(const struct segment_home *home, const char *file_name,
                         struct error *err) {
    return unlinkat(home->fd, file_name, 0) == 0 || errno == ENOENT ||
           error_errno(err, file_name, "delete");
}

/* It takes the name of its segment, whose `trim` this is. No lock is asked for: the writer has had
 * its time. */
static bool finish_side(const struct segment_home *home, const struct segment_name *open,
                        const struct segment_trim *trim, struct error *err) {
    char file_name[SEGMENT_NAME_SIZE];
    segment_name_format(open, file_name);
    int fd = segment_folder_open_file(home->fd, file_name);
    if (fd < 0)
        return errno == ENOENT || error_errno(err, file_name, "read");
    struct segment_trim own = {0};
    bool done = measure(fd, &own) || error_errno(err, file_name, "read");
    struct segment_trim lines = {
        .whole_length = own.lines_length, .last_ns = trim->last_ns, .has_end_line = true};
    if (done && trim->whole_length && lines.whole_length)
        done = publish(home, fd, *open, &lines, err);
    close(fd);
    return done && delete_plain(home, file_name, err);
}

bool segment_finish(const struct segment_home *home, const struct segment_file *files, size_t count,
                    struct error *err) {
    char file_name[SEGMENT_NAME_SIZE];
    struct segment_name open = files->name;
    struct segment_trim trim = {0};
    open.side[0] = '\0';
    int fd = segment_folder_claim(home->fd, segment_name_format(&open, file_name));
    bool done = fd >= 0 ? measure(fd, &trim) : errno == ENOENT;
    if (!done)
        error_errno(err, file_name, "read");
    /* These come first, so whoever finds a finished segment finds its side files too. */
    for (size_t i = 0; done && i < count && *files[i].name.side; i++)
        done = finish_side(home, &files[i].name, &trim, err);
    if (done && trim.whole_length)
        done = publish(home, fd, open, &trim, err);
    if (done && fd >= 0)
        done = delete_plain(home, file_name, err);
    close_if_open(&fd);
    return done;
}

bool segment_side_is_busy(const struct segment_home *home, const struct segment_name *side) {
    char file_name[SEGMENT_NAME_SIZE];
    int fd = segment_folder_claim(home->fd, segment_name_format(side, file_name));
    bool busy = fd < 0 && errno == EWOULDBLOCK;
    close_if_open(&fd);
    return busy;
}
