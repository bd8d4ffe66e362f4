#include "collect/sink/uploader.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "collect/signals.h"

#define INSTALLED_NAME "countertop-ship"
#define BUILT_NAME "ship"
#define TIME_TO_EXPLAIN_NS NS_PER_SECOND /* after its own timeout */
#define IMPATIENT_WAIT_NS (3 * NS_PER_SECOND)

/* Beside us, unless a stranger could have put it there, as in /tmp. Otherwise it is on the PATH. */
static void find_program(char program[PATH_MAX]) {
    static const char *const names[] = {INSTALLED_NAME, BUILT_NAME};
    char own[PATH_MAX] = "";
    struct stat ours, found;
    bool known = readlink("/proc/self/exe", own, sizeof own - 1) > 0 && stat(own, &ours) == 0;
    for (size_t i = 0; known && i < COUNT_OF(names); i++)
        if (snprintf(program, PATH_MAX, "%.*s/%s", (int)(strrchr(own, '/') - own), own, names[i]) <
                PATH_MAX &&
            lstat(program, &found) == 0 && !S_ISDIR(found.st_mode) &&
            (found.st_uid == 0 || found.st_uid == ours.st_uid))
            return;
    text_copy(program, PATH_MAX, INSTALLED_NAME);
}

/* In a process group of its own, so that Ctrl-C leaves it time for the last segment. */
static int set_attributes(posix_spawnattr_t *attributes) {
    sigset_t none;
    sigemptyset(&none);
    int failure = posix_spawnattr_setsigmask(attributes, &none);
    return failure ? failure
                   : posix_spawnattr_setflags(attributes,
                                              POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
}

/* Returns an errno. */
static int spawn(struct uploader *self, int input_fd) {
    static char *const levels[] = {[LOG_QUIET] = "-q", [LOG_VERBOSE] = "-v"};
    char timeout[48], folder[PATH_MAX + 2];
    snprintf(timeout, sizeof timeout, "--timeout=%.3f",
             (double)(self->plan->upload_timeout_ns + NS_PER_MS) / NS_PER_SECOND);
    snprintf(folder, sizeof folder, "%s%s", *self->plan->folder == '-' ? "./" : "",
             self->plan->folder);
    char *arguments[] = {self->program,
                         "--watch",
                         timeout,
                         folder,
                         (char *)self->plan->url,
                         levels[log_current_level()],
                         NULL};

    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    int failure;
    if (!(failure = set_attributes(&attributes)) &&
        !(failure = posix_spawn_file_actions_adddup2(&actions, input_fd, STDIN_FILENO)))
        failure =
            posix_spawnp(&self->pid, self->program, &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool launch(struct uploader *self, struct error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0)
        return error_errno(err, self->program, "make a pipe");
    int failure = spawn(self, ends[0]);
    close_if_open(&ends[0]);
    self->wake_fd = ends[1];
    if (!failure)
        return true;
    self->pid = 0;
    close_if_open(&self->wake_fd);
    errno = failure;
    error_errno(err, self->program, "start the uploader");
    return error_fix(err, "Put it beside this program, as make install does");
}

bool uploader_start(struct uploader *self, const struct segment_plan *plan, struct error *err) {
    *self = (struct uploader){.plan = plan, .wake_fd = -1};
    find_program(self->program);
    return launch(self, err);
}

/* True if it is no longer running. `status` is set only when that is news. */
static bool reap(struct uploader *self, int *status) {
    if (self->pid && waitpid(self->pid, status, WNOHANG) == 0)
        return false;
    self->pid = 0;
    close_if_open(&self->wake_fd);
    return true;
}

void uploader_wake(struct uploader *self) {
    int status = 0;
    struct error err;
    if (!reap(self, &status)) {
        write_all(self->wake_fd, "\n", 1); /* if the pipe is full, it has been told enough */
        return;
    }
    if (WIFSIGNALED(status))
        log_warning("the uploader was ended by signal %d, and is started again", WTERMSIG(status));
    if (!launch(self, &err))
        log_error_as_warning(&err);
}

/* False if it did not exit by itself. */
static bool wait_for_exit(struct uploader *self, int64_t *deadline_ns) {
    int status = 0;
    close_if_open(&self->wake_fd);
    while (!reap(self, &status)) {
        int64_t now_ns = clock_monotonic_ns();
        /* Not at once: some programs that run us pass one stop signal on twice. */
        if (signals_stop_pending() && *deadline_ns > now_ns + IMPATIENT_WAIT_NS)
            *deadline_ns = now_ns + IMPATIENT_WAIT_NS;
        if (now_ns >= *deadline_ns)
            kill(self->pid, SIGKILL);
        usleep(10000);
    }
    return WIFEXITED(status);
}

void uploader_finish(struct uploader *self) {
    int64_t deadline_ns = clock_monotonic_ns() + self->plan->upload_timeout_ns + TIME_TO_EXPLAIN_NS;
    if (wait_for_exit(self, &deadline_ns) || clock_monotonic_ns() >= deadline_ns)
        return;
    /* The signal that stopped us went to the whole service or container. */
    uploader_wake(self);
    wait_for_exit(self, &deadline_ns);
}
