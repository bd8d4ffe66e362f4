/* Linked into a sanitized build with --wrap, this fails one allocation or system call of ours.
 * FAULT_AT=N fails the Nth. FAULT_LIST=FILE writes "N NAME IS_NEW" for each, where IS_NEW is 1 the
 * first time that a call comes by its chain of callers. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum { CALLERS_COMPARED = 3, SLOTS = 1 << 20 };

static atomic_long calls;
static long fault_at;
static FILE *list;
static atomic_bool seen[SLOTS];

__attribute__((constructor)) static void read_settings(void) {
    const char *at = getenv("FAULT_AT"), *path = getenv("FAULT_LIST");
    fault_at = at ? strtol(at, NULL, 10) : 0;
    if (path && (list = fopen(path, "we")))
        setlinebuf(list);
}

/* What runs after us, such as the writing of coverage counts, is not under test. */
__attribute__((destructor)) static void stop_failing(void) { fault_at = 0; }

/* Our own frames all have frame pointers in this build, and main's chain is long enough. */
__attribute__((no_sanitize("address"))) static bool is_new_place(void *const *frame) {
    uintptr_t hash = 0;
    for (int i = 0; i < CALLERS_COMPARED; i++) {
        hash = hash * 1000003 + (uintptr_t)frame[1];
        void *const *outer = frame[0];
        if (outer <= frame || outer - frame > 1 << 16)
            break;
        frame = outer;
    }
    return !atomic_exchange(&seen[hash % SLOTS], true);
}

static bool fails(const char *name, int failure, void *frame) {
    long number = ++calls;
    if (list)
        fprintf(list, "%ld %s %d\n", number, name, is_new_place(frame));
    if (number == fault_at)
        errno = failure;
    return number == fault_at;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): --wrap fixes the names */
#define WRAP(type, name, parameters, arguments, failure, failed)                                   \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return fails(#name, failure, __builtin_frame_address(0)) ? failed                          \
                                                                 : __real_##name arguments;        \
    }

// clang-format off
WRAP(void *, malloc, (size_t size), (size), ENOMEM, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), ENOMEM, NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), ENOMEM, NULL)
WRAP(char *, strdup, (const char *text), (text), ENOMEM, NULL)
WRAP(char *, strndup, (const char *text, size_t most), (text, most), ENOMEM, NULL)
WRAP(int, open64, (const char *path, int flags, mode_t mode), (path, flags, mode), EMFILE, -1)
WRAP(int, openat64, (int at, const char *path, int flags, mode_t mode), (at, path, flags, mode), EMFILE, -1)
WRAP(ssize_t, read, (int fd, void *out, size_t size), (fd, out, size), EIO, -1)
WRAP(ssize_t, pread64, (int fd, void *out, size_t size, off_t at), (fd, out, size, at), EIO, -1)
WRAP(ssize_t, write, (int fd, const void *bytes, size_t size), (fd, bytes, size), ENOSPC, -1)
WRAP(int, socket, (int family, int type, int protocol), (family, type, protocol), EMFILE, -1)
WRAP(int, pthread_create, (pthread_t *id, const pthread_attr_t *how, void *(*run)(void *), void *data),
     (id, how, run, data), EAGAIN, EAGAIN)
// clang-format on
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
