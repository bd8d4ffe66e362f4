/* A CPU's sampled states against its measured times, in milliseconds. */
#include <string.h>

#include "collect/os/cpu_states.h"
#include "shared/unit.h"

static const struct {
    int64_t sampled[STATE_COUNT];
    struct cpu_measures measures;
    int64_t expected[STATE_COUNT];
} cases[] = {
    /* Every tick found work, and idle time is measured. */
    {{[USER] = 750, [SYSTEM] = 250, [IDLE] = 600},
     {.elapsed = 1000, .rest = 600, .tasks = -1},
     {[USER] = 300, [SYSTEM] = 100, [IDLE] = 600}},
    /* No tick found any. */
    {{[IDLE] = 500, [IOWAIT] = 200},
     {.elapsed = 1000, .rest = 700, .tasks = -1},
     {[USER] = 300, [IDLE] = 500, [IOWAIT] = 200}},
    /* Idle time is sampled too, so only the tasks' clocks tell. */
    {{[NICE] = 100, [SOFTIRQ] = 50, [IDLE] = 850},
     {.elapsed = 1000, .rest = 850, .tasks = 600},
     {[NICE] = 550, [SOFTIRQ] = 50, [IDLE] = 400}},
    {{[GUEST] = 1000}, {.elapsed = 1000, .tasks = 250}, {[GUEST] = 250, [IDLE] = 750}},
    /* The rest stay: rounding, steal that is also in idle or in the tasks' time, interrupts that
     * are in no task's, and a kernel that counts nothing. */
    {{[USER] = 480, [IDLE] = 500},
     {.elapsed = 1000, .rest = 500, .tasks = 500},
     {[USER] = 480, [IDLE] = 500}},
    {{[USER] = 400, [IDLE] = 600, [STEAL] = 300},
     {.elapsed = 1000, .rest = 600, .tasks = -1},
     {[USER] = 400, [IDLE] = 600, [STEAL] = 300}},
    {{[USER] = 700, [STEAL] = 300},
     {.elapsed = 1000, .tasks = 1000},
     {[USER] = 700, [STEAL] = 300}},
    {{[USER] = 100, [IRQ] = 200, [SOFTIRQ] = 300, [IDLE] = 400},
     {.elapsed = 1000, .rest = 400, .tasks = 100},
     {[USER] = 100, [IRQ] = 200, [SOFTIRQ] = 300, [IDLE] = 400}},
    {{0}, {.elapsed = 1000, .tasks = -1}, {0}},
};

static void samples_give_way_only_to_what_the_clocks_prove(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t states[STATE_COUNT];
        int64_t owed = 0;
        memcpy(states, cases[i].sampled, sizeof states);
        cpu_states_correct(states, &cases[i].measures, &owed);
        assert_memory_equal(states, cases[i].expected, sizeof states);
    }
}

static void what_each_short_interval_misses_adds_up(void **state) {
    (void)state;
    int64_t owed = 0;
    int64_t busy = 0;
    for (int i = 0; i < 1000; i++) {
        int64_t states[STATE_COUNT] = {[IDLE] = 100};
        cpu_states_correct(states, &(struct cpu_measures){.elapsed = 100, .rest = 100, .tasks = 8},
                           &owed);
        assert_int_equal(states[USER] + states[IDLE], 100);
        busy += states[USER];
    }
    assert_in_range(busy, 8000 - 20, 8000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_give_way_only_to_what_the_clocks_prove),
        cmocka_unit_test(what_each_short_interval_misses_adds_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
