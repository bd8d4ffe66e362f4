#include "base/decode.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

enum { REPLACEMENT_CHARACTER = 0xfffd };

enum text_encoding text_encoding_of(const void *bytes, size_t length, size_t *mark_length) {
    const unsigned char *start = bytes;
    *mark_length = length >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    if (length < 2)
        return TEXT_UTF8;
    if (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0) {
        *mark_length = 2;
        return start[0] == 0xff ? TEXT_UTF16_LITTLE : TEXT_UTF16_BIG;
    }
    /* Without a mark: our formats start in ASCII, which leaves every other byte zero. */
    if (length >= 4 && start[0] && !start[1] && start[2] && !start[3])
        return TEXT_UTF16_LITTLE;
    if (length >= 4 && !start[0] && start[1] && !start[2] && start[3])
        return TEXT_UTF16_BIG;
    return TEXT_UTF8;
}

static void append_character(struct buffer *out, uint32_t code) {
    static const unsigned char lead[] = {0x00, 0xc0, 0xe0, 0xf0};
    size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    unsigned char bytes[4];
    for (size_t i = more; i > 0; i--, code >>= 6)
        bytes[i] = (unsigned char)(0x80 | (code & 0x3f));
    bytes[0] = (unsigned char)(lead[more] | code);
    buffer_append(out, bytes, more + 1);
}

static uint32_t unit_at(enum text_encoding encoding, const unsigned char *at) {
    return encoding == TEXT_UTF16_BIG ? (uint32_t)at[0] << 8 | at[1] : (uint32_t)at[1] << 8 | at[0];
}

size_t decode_utf16(enum text_encoding encoding, const void *bytes, size_t length,
                    struct buffer *out) {
    const unsigned char *start = bytes;
    size_t taken = 0;
    for (; length - taken >= 2; taken += 2) {
        uint32_t code = unit_at(encoding, start + taken);
        if ((code & 0xfc00) == 0xd800) {
            if (length - taken < 4)
                break;
            uint32_t low = unit_at(encoding, start + taken + 2);
            if ((low & 0xfc00) == 0xdc00) {
                code = 0x10000 + ((code & 0x3ff) << 10 | (low & 0x3ff));
                taken += 2;
            }
        }
        append_character(out, (code & ~UINT32_C(0x7ff)) == 0xd800 ? REPLACEMENT_CHARACTER : code);
    }
    return taken;
}

static uint32_t from_windows_1252(unsigned char byte) {
    static const uint16_t from_0x80[32] = {
        0x20ac, 0xfffd, 0x201a, 0x0192, 0x201e, 0x2026, 0x2020, 0x2021, 0x02c6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xfffd, 0x017d, 0xfffd, 0xfffd, 0x2018, 0x2019, 0x201c, 0x201d, 0x2022,
        0x2013, 0x2014, 0x02dc, 0x2122, 0x0161, 0x203a, 0x0153, 0xfffd, 0x017e, 0x0178};
    return byte < 0xa0 ? from_0x80[byte - 0x80] : byte;
}

static void append_tidied(const char *at, struct buffer *out) {
    while (*at) {
        const char *plain = at;
        while (*at && *at != '\r' && !(*at & 0x80))
            at++;
        buffer_append(out, plain, (size_t)(at - plain));
        size_t length = text_printable_length(at);
        if (*at == '\r') {
            buffer_append_char(out, '\n');
            at += strspn(at, "\r") == 2 && at[2] == '\n' ? 3 : at[1] == '\n' ? 2 : 1;
        } else if (length) {
            buffer_append(out, at, length);
            at += length;
        } else if (*at) {
            append_character(out, from_windows_1252((unsigned char)*at++));
        }
    }
}

bool decode_text(const char *file, const char *bytes, size_t length, struct buffer *out,
                 struct error *err) {
    size_t mark;
    enum text_encoding encoding = text_encoding_of(bytes, length, &mark);
    struct buffer narrow = {0};
    if (encoding == TEXT_UTF8)
        buffer_append(&narrow, bytes + mark, length - mark);
    else
        decode_utf16(encoding, bytes + mark, length - mark, &narrow);
    bool is_text = strlen(buffer_text(&narrow)) == narrow.length;
    buffer_clear(out);
    buffer_append_text(out, "");
    append_tidied(buffer_text(&narrow), out);
    bool failed = narrow.failed || out->failed;
    buffer_free(&narrow);
    if (failed)
        return error_no_memory(err);
    if (is_text)
        return true;
    error_set(err, file, "not a text file");
    return error_fix(err, "Save it as plain text, in UTF-8");
}

bool read_text_file(const char *path, size_t most_bytes, struct buffer *out, struct error *err) {
    struct buffer bytes = {0};
    bool ok = read_file(AT_FDCWD, path, most_bytes, &bytes, err) &&
              decode_text(path, buffer_text(&bytes), bytes.length, out, err);
    buffer_free(&bytes);
    return ok;
}
