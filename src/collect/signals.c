#include "collect/signals.h"

#include <errno.h>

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

int signals_wait(void) {
    int number;
    do
        number = sigwaitinfo(&awaited, NULL);
    while (number < 0); /* EINTR, after SIGSTOP and SIGCONT */
    return number;
}

bool signals_stop_pending(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 &&
           (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
            sigismember(&pending, SIGQUIT) || sigismember(&pending, SIGHUP));
}

static struct timespec to_timespec(int64_t ns) {
    return (struct timespec){.tv_sec = ns / NS_PER_SECOND, .tv_nsec = ns % NS_PER_SECOND};
}

bool signals_set_alarm(int64_t first_ns, int64_t period_ns, struct error *err) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGALRM};
    struct itimerspec times = {.it_value = to_timespec(first_ns),
                               .it_interval = to_timespec(period_ns)};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
        timer_settime(timer, TIMER_ABSTIME, &times, NULL) == 0)
        return true;
    return error_errno(err, NULL, "set the interval timer");
}
