#include "base/decode.h"
#include "shared/unit.h"

#define BYTES(literal) (literal), sizeof(literal) - 1

static void every_encoding_gives_the_same_text(void **state) {
    (void)state;
    static const struct {
        const char *bytes;
        size_t length;
    } cases[] = {
        {BYTES("ab\nµ€\n")},
        {BYTES("\xef\xbb\xbf"
               "ab\r\nµ€\r\n")},
        {BYTES("ab\rµ€\r\r\n")},
        {BYTES("ab\n\xb5\x80\n")},
        {BYTES("\xff\xfe"
               "a\0b\0\r\0\n\0\xb5\0\xac\x20\n\0")},
        {BYTES("\0a\0b\0\n\0\xb5\x20\xac\0\n")},
    };
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_true(decode_text("f", cases[i].bytes, cases[i].length, &text, &err));
        assert_string_equal(buffer_text(&text), "ab\nµ€\n");
    }
    buffer_free(&text);
}

static void a_character_cut_in_two_waits_for_its_rest(void **state) {
    (void)state;
    static const char bytes[] = "a\0\x3d\xd8\x00\xde\x00\xdc";
    struct buffer text = {0};
    assert_int_equal(decode_utf16(TEXT_UTF16_LITTLE, bytes, 5, &text), 2);
    assert_int_equal(decode_utf16(TEXT_UTF16_LITTLE, bytes + 2, 6, &text), 6);
    assert_string_equal(buffer_text(&text), "a\U0001f600\ufffd");
    buffer_free(&text);
}

static void a_binary_file_is_refused(void **state) {
    (void)state;
    struct buffer text = {0};
    struct error err;
    assert_false(decode_text("f", BYTES("PK\3\4\0\0"), &text, &err));
    assert_string_equal(err.cause, "not a text file");
    buffer_free(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_encoding_gives_the_same_text),
        cmocka_unit_test(a_character_cut_in_two_waits_for_its_rest),
        cmocka_unit_test(a_binary_file_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
