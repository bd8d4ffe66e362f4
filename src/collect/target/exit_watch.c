#include "collect/target/exit_watch.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "collect/context.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

struct exit_watch {
    pthread_t thread;
    bool running;
    int stop_fd;
    size_t count;
    int pid_fds[];
};

static void *await_exits(void *argument) {
    const struct exit_watch *self = argument;
    for (size_t i = 0; i < self->count; i++) {
        struct pollfd fds[] = {{.fd = self->stop_fd, .events = POLLIN},
                               {.fd = self->pid_fds[i], .events = POLLIN}};
        if (TEMP_FAILURE_RETRY(poll(fds, COUNT_OF(fds), -1)) < 0 || fds[0].revents)
            return NULL;
    }
    context_request_sample();
    return NULL;
}

struct exit_watch *exit_watch_start(const pid_t *pids, size_t count) {
    struct exit_watch *self = calloc(1, sizeof *self + count * sizeof *self->pid_fds);
    if (!self)
        return NULL;
    int fd = self->stop_fd = eventfd(0, EFD_CLOEXEC);
    while (fd >= 0 && self->count < count) {
        fd = (int)syscall(SYS_pidfd_open, pids[self->count], 0);
        self->pid_fds[self->count++] = fd;
    }
    self->running = fd >= 0 && pthread_create(&self->thread, NULL, await_exits, self) == 0;
    if (self->running)
        return self;
    exit_watch_stop(self);
    return NULL;
}

void exit_watch_stop(struct exit_watch *self) {
    if (!self)
        return;
    if (self->running) {
        if (eventfd_write(self->stop_fd, 1) != 0)
            return; /* the thread still uses all this, until we exit */
        pthread_join(self->thread, NULL);
    }
    for (size_t i = 0; i < self->count; i++)
        close_if_open(&self->pid_fds[i]);
    close_if_open(&self->stop_fd);
    free(self);
}
