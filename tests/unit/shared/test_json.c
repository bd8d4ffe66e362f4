#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "shared/unit.h"

static json_malloc_t real_allocate;
static json_free_t real_release;
static size_t calls, failing_call;

/* No malloc grants this much. */
static void *allocate_or_fail(size_t size) {
    return real_allocate(++calls == failing_call ? PTRDIFF_MAX / 2 : size);
}

/* The sanitizer asks for its options by this name. */
const char *__asan_default_options(void) { /* NOLINT(bugprone-reserved-identifier) */
    return "allocator_may_return_null=1";
}

/* The token's buffer grows at 16, 32 and 64 bytes: here at a closing quote, inside a number and
 * inside a string. */
static void each_allocation_may_fail(void **state) {
    (void)state;
    static const char text[] =
        "{\"fourteen bytes\": 0.00000000000000000000000000000000025, \"list\": [1, {}],"
        " \"long\": \"0123456789012345678901234567890123456789012345678901234567890123456789\"}";
    json_get_alloc_funcs(&real_allocate, &real_release);
    json_set_alloc_funcs(allocate_or_fail, real_release);
    json_t *root = NULL;
    while (!root) {
        calls = 0;
        failing_call++;
        struct error err;
        root = json_parse(text, "f", &err);
        assert_true(root ? calls < failing_call : err.number == ENOMEM);
    }
    json_set_alloc_funcs(real_allocate, real_release);
    assert_true(failing_call > 10);
    assert_true(json_real_value(json_object_get(root, "fourteen bytes")) == 2.5e-34);
    assert_int_equal(strlen(json_text(root, "long")), 70);
    assert_string_equal(json_text(root, "list"), "");
    json_decref(root);
}

static void a_mistake_has_its_place(void **state) {
    (void)state;
    struct error err;
    assert_null(json_parse("{\"a\": [1,\n 2 3]}", "f", &err));
    assert_string_equal(err.place, "f:2:4");
    assert_string_equal(err.cause, "not valid JSON: ']' expected near '3'");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(a_mistake_has_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
