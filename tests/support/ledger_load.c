/* Loads whose cost the kernel's own accounts give. The first argument names one. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long now_us(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static void burn(long us) {
    while (now_us(CLOCK_THREAD_CPUTIME_ID) < us)
        continue;
}

static void print_usage(int who) {
    struct rusage used;
    getrusage(who, &used);
    long cpu_us = (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1000000 + used.ru_utime.tv_usec +
                  used.ru_stime.tv_usec;
    printf("%ld %ld %ld\n", cpu_us * 1000, used.ru_minflt, used.ru_nvcsw + used.ru_nivcsw);
}

/* Runs `count` programs, one each `pause_us` or as fast as they end. */
static void spawn(long count, long pause_us, char **command) {
    long began_us = now_us(CLOCK_MONOTONIC);
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            execv(command[0], command);
            _exit(127);
        }
        while (waitpid(-1, NULL, pause_us ? WNOHANG : 0) > 0)
            continue;
        long left_us = began_us + (i + 1) * pause_us - now_us(CLOCK_MONOTONIC);
        if (left_us > 0)
            usleep((useconds_t)left_us);
    }
    while (wait(NULL) > 0)
        continue;
    print_usage(RUSAGE_CHILDREN);
}

/* Works for `us` in each period. The periods are multiples of the clock, as the kernel's ticks are.
 */
static void pulse(long count, long period_us, long offset_us, long us) {
    long start_us = (now_us(CLOCK_MONOTONIC) / period_us + 1) * period_us + offset_us;
    for (long i = 0; i < count; i++, start_us += period_us) {
        struct timespec start = {start_us / 1000000, start_us % 1000000 * 1000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &start, NULL);
        while (now_us(CLOCK_MONOTONIC) < start_us + us)
            continue;
    }
    print_usage(RUSAGE_SELF);
}

static void *burn_under_name(void *name) {
    prctl(PR_SET_NAME, name);
    burn(strcmp(name, "heavy") == 0 ? 120000 : 40000);
    return NULL;
}

static void *nap(void *unused) {
    for (int i = 1; i <= 4; i++) {
        burn(now_us(CLOCK_THREAD_CPUTIME_ID) + 1000 + (long)pthread_self() / 4096 % 3000);
        sleep(1);
    }
    puts("done");
    fflush(stdout);
    sleep(60); /* for its accounts to be read */
    return unused;
}

static void run_threads(size_t count, void *(*work)(void *), char **arguments) {
    pthread_t threads[100];
    for (size_t i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, work, arguments ? arguments[i] : NULL);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

int main(int argc, char **argv) {
    const char *load = argc > 1 ? argv[1] : "";
    if (strcmp(load, "burn") == 0) {
        burn(atol(argv[2]));
        if (argc > 3)
            execv(argv[3], argv + 3);
    } else if (strcmp(load, "pulse") == 0) {
        pulse(atol(argv[2]), atol(argv[3]), atol(argv[4]), atol(argv[5]));
    } else if (strcmp(load, "spawn") == 0) {
        spawn(atol(argv[2]), atol(argv[3]), argv + 4);
    } else if (strcmp(load, "threads") == 0) {
        run_threads((size_t)argc - 2, burn_under_name, argv + 2);
    } else if (strcmp(load, "naps") == 0) {
        run_threads(70, nap, NULL);
    } else if (strcmp(load, "eat") == 0) {
        size_t size = (size_t)atol(argv[2]) << 20;
        volatile char *memory = malloc(size);
        for (; size; size -= 1024)
            memory[size - 1] = 1;
        free((void *)memory);
    } else if (strcmp(load, "crash") == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        raise(atoi(argv[2]));
    }
    return 0;
}
