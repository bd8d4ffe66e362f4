#include "collect/signals.h"

#include "base/clock.h"

static sigset_t awaited, original_mask;

/* A closed pipe and a file size limit should fail a write, not end the process. SIGCHLD must not be
 * ignored, or the kernel would reap --app for us. */
static struct {
    int number;
    sighandler_t ours, original;
} dispositions[] = {{.number = SIGPIPE, .ours = SIG_IGN},
                    {.number = SIGXFSZ, .ours = SIG_IGN},
                    {.number = SIGCHLD, .ours = SIG_DFL}};

void signals_block(void) {
    static const int always[] = {SIGALRM, SIGUSR1, SIGIO, SIGCHLD, SIGINT, SIGTERM, SIGQUIT};
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(always); i++)
        sigaddset(&awaited, always[i]);
    /* A blocked signal is queued even when it is ignored, which would defeat nohup. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&awaited, SIGHUP);
    sigprocmask(SIG_BLOCK, &awaited, &original_mask);
    for (size_t i = 0; i < COUNT_OF(dispositions); i++)
        dispositions[i].original = signal(dispositions[i].number, dispositions[i].ours);
}

void signals_restore(void) {
    for (size_t i = 0; i < COUNT_OF(dispositions); i++)
        signal(dispositions[i].number, dispositions[i].original);
    sigprocmask(SIG_SETMASK, &original_mask, NULL);
}

int signals_wait(int64_t until_ns) {
    int number;
    do {
        int64_t left_ns = until_ns - clock_monotonic_ns();
        struct timespec left = timespec_from_ns(left_ns > 0 ? left_ns : 0);
        number = sigtimedwait(&awaited, NULL, &left);
    } while (number < 0 && clock_monotonic_ns() < until_ns); /* EINTR, after SIGSTOP and SIGCONT */
    return number < 0 ? 0 : number;
}

bool signals_stop_pending(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGQUIT) || sigismember(&pending, SIGHUP));
}
