#include "collect/app.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/scan.h"
#include "collect/signals.h"

enum { STATUS_NOT_RUN = 127, STATUS_SIGNAL_BASE = 128 };

static _Noreturn void run_when_released(int gate_fd, const char *command, bool output_to_stderr) {
    signals_restore();
    char go;
    /* A gate that closes without a byte means that the recording never started. */
    if (read(gate_fd, &go, 1) == 1 &&
        (!output_to_stderr || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0)) {
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        perror("collect: --app: cannot run /bin/sh");
    }
    _exit(STATUS_NOT_RUN);
}

bool app_fork(struct app *self, const char *command, bool output_to_stderr, struct error *err) {
    int gate[2];
    if (pipe2(gate, O_CLOEXEC) != 0)
        return error_errno(err, "--app", "make a pipe");
    pid_t pid = fork();
    if (pid == 0) {
        close(gate[1]);
        run_when_released(gate[0], command, output_to_stderr);
    }
    close_if_open(&gate[0]);
    if (pid < 0) {
        close_if_open(&gate[1]);
        return error_errno(err, "--app", "start a process");
    }
    *self = (struct app){.pid = pid, .gate_fd = gate[1]};
    return true;
}

bool app_release(struct app *self, struct error *err) {
    if (!self->pid)
        return true;
    if (!write_all(self->gate_fd, "", 1))
        return error_errno(err, "--app", "start the command");
    close_if_open(&self->gate_fd);
    return true;
}

bool app_has_ended(const struct app *self) {
    siginfo_t info = {0};
    /* If the kernel will not say, no second SIGCHLD would come to end the run. */
    return self->pid &&
           (waitid(P_PID, (id_t)self->pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid);
}

struct relative {
    pid_t pid, parent;
};

static bool read_parent(const char *pid_text, struct relative *process) {
    char stat[512];
    uint64_t pid, parent;
    if (!unsigned_parse(pid_text, &pid) ||
        !read_start(AT_FDCWD, stat, sizeof stat, "/proc/%s/stat", pid_text))
        return false;
    const char *at = strrchr(stat, ')');
    if (!at || strlen(at) < strlen(") S 1") || (at += strlen(") S"), !scan_unsigned(&at, &parent)))
        return false;
    *process = (struct relative){.pid = (pid_t)pid, .parent = (pid_t)parent};
    return true;
}

/* The shell passes no signal on. A process group of its own would cost the command the terminal,
 * so its descendants are looked up instead. */
static void signal_tree(pid_t root, int number) {
    string_list names = {0};
    list_folder(AT_FDCWD, &names, "/proc");
    struct relative *all = calloc(names.count + 1, sizeof *all);
    size_t count = 0;
    for (size_t i = 0; all && i < names.count; i++)
        count += read_parent(names.items[i], &all[count]);
    string_list_free(&names);

    /* The descendants gather at the front, and each is a parent to look for in its turn. */
    kill(root, number);
    for (size_t found = 0, next = 0; next <= found && found < count; next++) {
        pid_t parent = next ? all[next - 1].pid : root;
        for (size_t i = found; i < count; i++) {
            if (all[i].parent != parent)
                continue;
            struct relative child = all[i];
            all[i] = all[found];
            all[found++] = child;
            kill(child.pid, number);
        }
    }
    free(all);
}

static void end_command(const struct app *self) {
    enum { GRACE_SECONDS = 10, POLLS_PER_SECOND = 100 };
    signal_tree(self->pid, SIGTERM);
    for (int i = 0; i < GRACE_SECONDS * POLLS_PER_SECOND && !signals_stop_pending(); i++) {
        if (app_has_ended(self))
            return;
        usleep(1000000 / POLLS_PER_SECOND);
    }
    log_warning("the --app command did not end on SIGTERM, and is killed");
    signal_tree(self->pid, SIGKILL);
}

int app_finish(struct app *self) {
    if (!self->pid)
        return STATUS_DONE;
    if (self->gate_fd >= 0)
        close_if_open(&self->gate_fd);
    else if (!app_has_ended(self))
        end_command(self);
    int status;
    if (waitpid(self->pid, &status, 0) < 0)
        return STATUS_FAILED;
    return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
