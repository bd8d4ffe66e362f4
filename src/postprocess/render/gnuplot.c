#include "postprocess/render/gnuplot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

/* Single quotes will not do: gnuplot misreads a string that starts with a doubled one. Backquotes
 * and macros are expanded before escapes are, so escaped ones stay text. */
static void append_string(struct buffer *script, const char *text, bool is_format) {
    buffer_append_char(script, '"');
    for (const char *at = text; *at; at++) {
        unsigned char byte = (unsigned char)*at;
        /* Its SVG passes these two on as markup, unless a zero-width space breaks them up. */
        if (at > text && (text_starts_with(at - 1, "]>") || text_starts_with(at - 1, "&#")))
            buffer_append_text(script, "\u200b");
        if (is_format && byte == '%')
            buffer_append_char(script, '%');
        if (byte >= ' ' && !strchr("\"'`@\\#", byte))
            buffer_append_char(script, *at);
        else /* an escape that starts with 0 takes up to four digits */
            buffer_printf(script, byte < 0100 ? "\\%04o" : "\\%03o", byte);
    }
    buffer_append_char(script, '"');
}

void gnuplot_append_string(struct buffer *script, const char *text) {
    append_string(script, text, false);
}

void gnuplot_append_tic_label(struct buffer *script, const char *text) {
    append_string(script, text, true);
}

/* posix_spawn cannot change folder on the older C libraries, so a pipe tells why exec failed. */
static void become_gnuplot(char *const *argv, const char *folder, int input_fd, int errors_fd,
                           int failure_fd) {
    if (chdir(folder) == 0 && (input_fd < 0 || dup2(input_fd, STDIN_FILENO) >= 0) &&
        dup2(errors_fd, STDERR_FILENO) >= 0)
        execvp(argv[0], argv);
    int number = errno;
    write_all(failure_fd, &number, sizeof number);
    _exit(STATUS_FAILED);
}

static bool spawn(struct gnuplot *self, char *const *argv, const char *folder, int input_fd,
                  struct error *err) {
    int errors[2] = {-1, -1}, failure[2] = {-1, -1}, number = 0;
    pid_t pid = -1;
    fflush(stdout);
    if (pipe2(errors, O_CLOEXEC) != 0 || pipe2(failure, O_CLOEXEC) != 0 || (pid = fork()) < 0)
        number = errno;
    if (pid == 0)
        become_gnuplot(argv, folder, input_fd, errors[1], failure[1]);
    close_if_open(&errors[1]);
    close_if_open(&failure[1]);
    if (pid > 0 && read(failure[0], &number, sizeof number) > 0)
        waitpid(pid, NULL, 0);
    close_if_open(&failure[0]);
    if (!number) {
        *self = (struct gnuplot){.pid = pid, .errors_fd = errors[0]};
        return true;
    }
    close_if_open(&errors[0]);
    errno = number;
    if (number != ENOENT)
        return error_errno(err, "gnuplot", "run it");
    error_set(err, NULL, "gnuplot is not installed, so no chart was drawn");
    err->number = ENOENT;
    return error_fix(err, "Install gnuplot-nox (apt) or gnuplot-minimal (dnf)");
}

bool gnuplot_start(struct gnuplot *self, const char *folder, char *const *scripts, size_t count,
                   struct error *err) {
    char **argv = calloc(count + 3, sizeof *argv);
    if (!argv)
        return error_no_memory(err);
    argv[0] = "gnuplot";
    argv[1] = "--default-settings";
    memcpy(argv + 2, scripts, count * sizeof *scripts);
    bool started = spawn(self, argv, folder, -1, err);
    free(argv);
    return started;
}

/* Reads to the end, so that gnuplot never blocks, and keeps the last line that says something. */
static void read_last_line(int fd, char *last, size_t size) {
    char bytes[1024];
    size_t length = 0;
    ssize_t count;
    while ((count = read(fd, bytes, sizeof bytes)) > 0 || (count < 0 && errno == EINTR))
        for (ssize_t i = 0; i < count; i++) {
            if (bytes[i] == '\n') {
                length = 0;
            } else if (length + 1 < size && (length || bytes[i] != ' ')) {
                last[length++] = bytes[i];
                last[length] = '\0';
            }
        }
}

bool gnuplot_finish(struct gnuplot *self, struct error *err) {
    char last[256] = "it gave no reason";
    int status = -1;
    read_last_line(self->errors_fd, last, sizeof last);
    close_if_open(&self->errors_fd);
    while (waitpid(self->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    self->pid = 0;
    return status == 0 || error_set(err, NULL, "gnuplot failed: %s", last);
}

/* The script goes through a file, as a pipe would block while gnuplot waits to write warnings. */
bool gnuplot_run_text(const struct buffer *script, struct error *err) {
    char *argv[] = {"gnuplot", "--default-settings", NULL};
    struct gnuplot gnuplot = {.errors_fd = -1};
    if (script->failed)
        return error_no_memory(err);
    FILE *file = tmpfile();
    bool done = file && write_all(fileno(file), script->data, script->length) &&
                lseek(fileno(file), 0, SEEK_SET) == 0;
    if (done)
        done = spawn(&gnuplot, argv, ".", fileno(file), err) && gnuplot_finish(&gnuplot, err);
    else
        error_errno(err, NULL, "write a temporary file for gnuplot");
    if (file)
        fclose(file);
    return done;
}
