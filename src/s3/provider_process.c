/* A profile's credential_process: the user's own command, which prints credentials as JSON. */
#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "s3/providers.h"

/* The command is never shown: its arguments may be secret. */
#define PLACE "credential_process"
enum { LONGEST_SILENCE_SECONDS = 60 };

/* Returns an errno. */
static int start(const char *command, int output_fd, pid_t *pid) {
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    if (!(failure = posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO)) &&
        !(failure =
              posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, _PATH_DEVNULL, O_RDONLY, 0)))
        failure = posix_spawn(pid, _PATH_BSHELL, &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

static bool read_output(int fd, struct buffer *output, struct error *err) {
    while (output->length <= LARGEST_TOKEN_FILE && !output->failed) {
        struct pollfd readable = {.fd = fd, .events = POLLIN};
        if (TEMP_FAILURE_RETRY(poll(&readable, 1, LONGEST_SILENCE_SECONDS * 1000)) <= 0)
            return error_set(err, PLACE, "no answer in %d s", LONGEST_SILENCE_SECONDS);
        char bytes[4096];
        ssize_t length = TEMP_FAILURE_RETRY(read(fd, bytes, sizeof bytes));
        if (length < 0)
            return error_errno(err, PLACE, "read its output");
        if (length == 0)
            return true;
        buffer_append(output, bytes, (size_t)length);
    }
    return output->failed
               ? error_no_memory(err)
               : error_set(err, PLACE, "it prints more than %d bytes", LARGEST_TOKEN_FILE);
}

static bool finish(pid_t pid, int output_fd, struct buffer *output, struct error *err) {
    bool was_read = read_output(output_fd, output, err);
    if (!was_read)
        kill(pid, SIGKILL);
    int status = 0;
    (void)TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    if (was_read && WIFSIGNALED(status))
        return error_set(err, PLACE, "it was ended by signal %d", WTERMSIG(status));
    return was_read && (!status || error_set(err, PLACE, "it exited with %d", WEXITSTATUS(status)));
}

static bool run(const char *command, struct buffer *output, struct error *err) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, PLACE, "make a pipe");
    pid_t pid;
    int failure = start(command, ends[1], &pid);
    close(ends[1]);
    errno = failure;
    bool done = failure ? error_errno(err, PLACE, "start it") : finish(pid, ends[0], output, err);
    close(ends[0]);
    return done;
}

bool keys_from_process(const struct key_search *search, const char *command, struct error *err) {
    struct buffer output = {0};
    bool done = run(command, &output, err) &&
                aws_keys_from_json(search->keys, buffer_text(&output), PLACE, err);
    buffer_free(&output);
    return done;
}
