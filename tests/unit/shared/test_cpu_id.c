#include "catalog/cpu_id.h"
#include "shared/unit.h"

static void every_spelling_gives_the_same_id(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"Vendor = GenuineIntel  family=6 model=143", "vendor=GenuineIntel family=6 model=0x8f"},
        {"GenuineIntel-6-8F", "vendor=GenuineIntel family=6 model=0x8f"},
        {"AuthenticAMD-25-11-A", "vendor=AuthenticAMD family=25 model=0x11 stepping=10"},
        {"0x00000000411fd402", "implementer=0x41 part=0xd40 variant=1 revision=2"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cpu_id id;
        struct error err;
        char text[CPU_ID_TEXT_SIZE];
        assert_true(cpu_id_parse(cases[i][0], &id, &err));
        assert_string_equal(cpu_id_text(&id, text), cases[i][1]);
    }
}

static void what_is_no_id_is_refused(void **state) {
    (void)state;
    static const char *const cases[] = {"skylake", "model=8f", "name=Xeon", "model=", "A-6-8F-"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct cpu_id id;
        struct error err;
        assert_false(cpu_id_parse(cases[i], &id, &err));
    }
}

static bool fits(const char *id_text, const char *conditions) {
    struct cpu_id id;
    struct error err;
    bool result = false;
    assert_true(cpu_id_parse(id_text, &id, &err));
    assert_true(cpu_id_match(&id, &conditions, &result, &err));
    return result;
}

static void all_conditions_of_a_line_must_hold(void **state) {
    (void)state;
    const char *cascade_lake = "GenuineIntel-6-55-7";
    assert_true(fits(cascade_lake, "vendor=genuineintel model=0x4f, 0x55 stepping=5-7\nmodel=1"));
    assert_false(fits(cascade_lake, "model=0x55 stepping=0-4"));
    assert_false(fits(cascade_lake, "vendor=AuthenticAMD model=0x55"));
    assert_false(fits(cascade_lake, "implementer=0-255"));
    assert_true(fits("GenuineIntel-6-55", "model=0x55 stepping=0-4"));
    assert_false(fits("", "stepping=0"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_gives_the_same_id),
        cmocka_unit_test(what_is_no_id_is_refused),
        cmocka_unit_test(all_conditions_of_a_line_must_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
