/* Turning the bytes of a text file, as an editor or a spreadsheet saved it, into UTF-8. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum text_encoding { TEXT_UTF8, TEXT_UTF16_LITTLE, TEXT_UTF16_BIG };

/* Looks at a file's first bytes. `*mark_length` is the length of its byte order mark, or 0. */
enum text_encoding text_encoding_of(const void *bytes, size_t length, size_t *mark_length);
/* Appends UTF-16 as UTF-8, and returns how many bytes it took. A character that is cut at the end
 * is left for the next call. */
size_t decode_utf16(enum text_encoding encoding, const void *bytes, size_t length,
                    struct buffer *out);

/* Replaces `out` with a file's content as UTF-8, with LF line ends and no byte order mark. Bytes
 * that are not UTF-8 are taken as Windows-1252. A text with a NUL in it is refused. */
bool decode_text(const char *file, const char *bytes, size_t length, struct buffer *out,
                 struct error *err);
bool read_text_file(const char *path, size_t most_bytes, struct buffer *out, struct error *err);
