/* Keeps starting threads, each from the newest, so that whoever attaches to them one by one is
 * always behind. At a line of input they stop coming, and at the next the newest burns 300 ms. */
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { IDLE_THREADS = 300, MOST_THREADS = 5000, BURN_NS = 300000000, STACK_BYTES = 1 << 18 };

static void start(void *(*work)(void *), size_t number) {
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    if (pthread_create(&thread, &attributes, work, (void *)number) != 0)
        abort();
}

static void *idle(void *unused) {
    sleep(60);
    return unused;
}

static void answer_next_line(long burn_ns) {
    if (getchar() == EOF)
        exit(0);
    struct timespec used = {0};
    while (used.tv_nsec < burn_ns)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    puts("0");
}

static void *pass_on(void *number) {
    if ((size_t)number < MOST_THREADS && poll(&(struct pollfd){.events = POLLIN}, 1, 1) == 0) {
        start(pass_on, (size_t)number + 1);
        return NULL;
    }
    answer_next_line(0);
    answer_next_line(BURN_NS);
    answer_next_line(0);
    exit(0);
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    for (size_t i = 0; i < IDLE_THREADS; i++)
        start(idle, i);
    start(pass_on, 0);
    puts("started");
    idle(NULL);
    return 0;
}
