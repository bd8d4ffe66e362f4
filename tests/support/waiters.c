/* Loads for --waits: waiters KIND SECONDS [FILE].
 *
 *   mix    a thread each that spins, sleeps, holds a mutex, waits for it, reads a socket and syncs
 *          FILE. Each prints its role, and its life, CPU time and run-queue time in nanoseconds.
 *   pool   eight threads that get a little work now and then, through a condition
 *   turns  eight threads that queue for a lock which is made of a condition, as Java's are
 *   stuck  a thread that never gets its mutex
 *   faults a thread that touches pages of FILE that are not in memory
 *   kernel eight threads that splice FILE into one pipe, which the kernel locks during each read
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { CROWD = 8 };

static atomic_bool ending;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static int tokens, sockets[2], pipe_fds[2];
static const char *path;

static long clock_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long queued_ns(void) {
    char text[96] = "";
    int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    if (read(fd, text, sizeof text - 1) <= 0)
        exit(1);
    close(fd);
    return strtol(strchr(text, ' '), NULL, 10);
}

static void spin(void) {
    while (!ending)
        continue;
}

static void hold_the_mutex(void) {
    pthread_mutex_lock(&mutex);
    while (!ending)
        usleep(20000);
    pthread_mutex_unlock(&mutex);
}

__attribute__((noinline)) static void take_the_planted_lock(void) {
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    __asm__ volatile(""); /* no tail call, so that this frame stays on the stack */
}

static void wait_for_the_mutex(void) {
    while (!ending)
        take_the_planted_lock();
}

static void read_the_socket(void) {
    char byte;
    while (read(sockets[0], &byte, 1) == 1)
        continue;
}

static void sync_the_file(void) {
    static char block[1 << 16];
    int fd = open(path, O_WRONLY | O_CREAT, 0600);
    while (!ending)
        if (pwrite(fd, block, sizeof block, 0) < 0 || fsync(fd) != 0)
            exit(1);
}

static void take_token(void) {
    pthread_mutex_lock(&mutex);
    while (!tokens && !ending)
        pthread_cond_wait(&condition, &mutex);
    tokens--;
    pthread_mutex_unlock(&mutex);
}

static void give_token(void) {
    pthread_mutex_lock(&mutex);
    tokens++;
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&condition);
}

static void serve(void) {
    while (!ending)
        take_token();
}

static void take_turns(void) {
    while (!ending) {
        take_token();
        usleep(2000);
        give_token();
        usleep(500);
    }
}

static void fault_pages_in(void) {
    enum { STRIDE = 1 << 16, SIZE = 1 << 28 };
    volatile char *pages = mmap(NULL, SIZE, PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
    if (pages == MAP_FAILED || madvise((char *)pages, SIZE, MADV_RANDOM) != 0)
        exit(1);
    for (size_t offset = 0; !ending && offset < SIZE; offset += STRIDE)
        (void)pages[offset];
}

static void splice_into_the_pipe(void) {
    char block[4096];
    int fd = open(path, O_RDONLY | O_DIRECT);
    while (!ending)
        if (splice(fd, NULL, pipe_fds[1], NULL, sizeof block, 0) <= 0 ||
            read(pipe_fds[0], block, sizeof block) <= 0)
            exit(1);
}

struct role {
    const char *name;
    void (*work)(void);
};

static void *play(void *argument) {
    const struct role *role = argument;
    /* The first thread slept until collect was ready, which Linux 6.12 may count as queueing. */
    long earlier_ns = gettid() == getpid() ? queued_ns() : 0;
    long began =
        clock_ns(CLOCK_MONOTONIC) - (queued_ns() - earlier_ns) - clock_ns(CLOCK_THREAD_CPUTIME_ID);
    role->work();
    printf("%s %ld %ld %ld\n", role->name, clock_ns(CLOCK_MONOTONIC) - began,
           clock_ns(CLOCK_THREAD_CPUTIME_ID), queued_ns() - earlier_ns);
    return NULL;
}

static pthread_t threads[CROWD];
static size_t thread_count;
static const char *kind;
static double seconds;

static void start(const char *name, void (*work)(void)) {
    static struct role roles[CROWD];
    roles[thread_count] = (struct role){name, work};
    if (pthread_create(&threads[thread_count], NULL, play, &roles[thread_count]) != 0)
        exit(1);
    thread_count++;
}

static void start_threads(void) {
    bool is_mix = strcmp(kind, "mix") == 0;
    if (is_mix || strcmp(kind, "stuck") == 0) {
        start("sleep", hold_the_mutex);
        while (pthread_mutex_trylock(&mutex) == 0) {
            pthread_mutex_unlock(&mutex);
            usleep(1000);
        }
        start("lock", wait_for_the_mutex);
    }
    if (is_mix) {
        start("running", spin);
        start("network", read_the_socket);
        start("disk", sync_the_file);
    }
    if (strcmp(kind, "faults") == 0)
        start("memory", fault_pages_in);
    for (int i = 0; i < CROWD && strcmp(kind, "kernel") == 0; i++)
        start("kernel", splice_into_the_pipe);
    for (int i = 0; i < CROWD && strcmp(kind, "pool") == 0; i++)
        start("pool", serve);
    for (int i = 0; i < CROWD && strcmp(kind, "turns") == 0; i++)
        start("turns", take_turns);
}

static void direct(void) {
    long end = clock_ns(CLOCK_MONOTONIC) + (long)(seconds * 1e9);
    tokens = 1;
    start_threads();
    while (clock_ns(CLOCK_MONOTONIC) < end) {
        usleep(10000);
        if (strcmp(kind, "pool") == 0)
            give_token();
        if (strcmp(kind, "mix") == 0 && write(sockets[1], "x", 1) != 1)
            exit(1);
    }
    ending = true;
    close(sockets[1]);
    for (size_t i = 0; i < thread_count; i++)
        while (pthread_tryjoin_np(threads[i], NULL) != 0) {
            pthread_cond_broadcast(&condition);
            usleep(1000);
        }
}

int main(int count, char **arguments) {
    if (count < 3 || socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0 || pipe(pipe_fds) != 0)
        return 2;
    kind = arguments[1];
    seconds = strtod(arguments[2], NULL);
    path = arguments[3];
    play(&(struct role){"sleep", direct});
    return 0;
}
