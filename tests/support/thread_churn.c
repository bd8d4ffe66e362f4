/* 200 threads that each keep starting short-lived ones. Each line of input stops or resumes them,
 * and at each stop it prints what getrusage says: CPU time in ns, and minor faults. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { WORKERS = 200, PAGES = 16, BURN_NS = 10000000, NAP_US = 1500000 };

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void *burn(void *unused) {
    size_t page = (size_t)getpagesize();
    char *memory = mmap(NULL, PAGES * page, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
    munmap(memory, PAGES * page);
    struct timespec used = {0};
    while (used.tv_nsec < BURN_NS)
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return unused;
}

static void *work(void *number) {
    usleep((useconds_t)((size_t)number * NAP_US / WORKERS));
    for (pthread_t child;; usleep(NAP_US)) {
        pthread_rwlock_rdlock(&gate);
        if (pthread_create(&child, NULL, burn, NULL) != 0)
            abort();
        pthread_join(child, NULL);
        pthread_rwlock_unlock(&gate);
    }
}

static long long nanoseconds(struct timeval time) {
    return (time.tv_sec * 1000000LL + time.tv_usec) * 1000;
}

int main(void) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    pthread_t worker;
    for (size_t i = 0; i < WORKERS; i++)
        if (pthread_create(&worker, NULL, work, (void *)i) != 0)
            return 1;
    puts("started");
    while (getchar() != EOF) {
        pthread_rwlock_wrlock(&gate);
        struct rusage usage;
        getrusage(RUSAGE_SELF, &usage);
        printf("%lld %ld\n", nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
               usage.ru_minflt);
        getchar();
        pthread_rwlock_unlock(&gate);
    }
    return 0;
}
