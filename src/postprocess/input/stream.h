/* A file's text as UTF-8, after undoing zstd, gzip, UTF-16 and a byte order mark. */
#pragma once

#include "base/error.h"

enum { LONGEST_LINE = 4 << 20 };

struct stream;

/* `name` is what messages call it. "-" is standard input. NULL on failure. */
struct stream *stream_open(const char *path, const char *name, struct error *err);
void stream_close(struct stream *self); /* takes NULL */
const char *stream_name(const struct stream *self);

/* The next line, which the caller may change, without its LF or CRLF and valid until the next call.
 * `*line` is NULL at the end. */
bool stream_line(struct stream *self, char **line, struct error *err);
size_t stream_line_number(const struct stream *self); /* of the last line taken, from 1 */
bool stream_line_was_cut(const struct stream *self);  /* that line had no LF */
/* Back to the first line. The pipeline copies a pipe to a file first, except under --follow. */
bool stream_rewind(struct stream *self, struct error *err);
