/* The least that a recorder can cost: once a second, the same reads and one write, with no parsing.
 * Usage: floor PID OUTPUT CALL... where a CALL is pread:FD:SIZE:OFFSET, read:FD:SIZE or
 * statfs:PATH. The descriptors are copies of those of the idle collect PID, so the reads are
 * exactly its own. */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <time.h>
#include <unistd.h>

enum { MOST_CALLS = 1 << 16, ROW_BYTES = 1024 };

static struct call {
    const char *path;
    int fd;
    size_t size; /* some files cost more for a larger buffer */
    long offset; /* -1 for read */
} calls[MOST_CALLS];
static char text[1 << 20];

static struct call parse_call(int process, const char *word) {
    struct call call = {.offset = -1};
    const char *argument = strchrnul(word, ':');
    if (strncmp(word, "statfs:", strlen("statfs:")) == 0) {
        call.path = argument + 1;
        return call;
    }
    char *end;
    long theirs = strtol(argument + 1, &end, 10);
    call.size = strtoul(end + 1, &end, 10) % sizeof text;
    if (*end == ':')
        call.offset = strtol(end + 1, NULL, 10);
    if ((call.fd = (int)syscall(SYS_pidfd_getfd, process, theirs, 0)) < 0)
        err(1, "cannot copy the descriptor of %s", word);
    return call;
}

static long make_call(const struct call *call) {
    struct statfs sizes;
    if (call->path)
        return statfs(call->path, &sizes);
    return call->offset < 0 ? read(call->fd, text, call->size)
                            : pread(call->fd, text, call->size, call->offset);
}

int main(int argc, char **argv) {
    if (argc < 3 || argc - 3 > MOST_CALLS)
        errx(2, "usage: floor PID OUTPUT CALL...");
    int process = (int)syscall(SYS_pidfd_open, strtol(argv[1], NULL, 10), 0);
    int output = open(argv[2], O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0666);
    if (process < 0 || output < 0)
        err(1, "cannot start");
    for (int i = 3; i < argc; i++)
        calls[i - 3] = parse_call(process, argv[i]);

    struct timespec next;
    clock_gettime(CLOCK_MONOTONIC, &next);
    for (;;) {
        for (int i = 3; i < argc; i++)
            if (make_call(&calls[i - 3]) < 0)
                err(1, "%s", argv[i]);
        if (write(output, text, ROW_BYTES) < 0)
            err(1, "%s", argv[2]);
        next.tv_sec++;
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
    }
}
