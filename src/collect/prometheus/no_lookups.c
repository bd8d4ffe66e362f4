/* collect binds numeric addresses only, so libevent never needs these; see rules.mk. */
#include <netdb.h>
#include <stddef.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap fixes the names */
int __wrap_getaddrinfo(const char *node, const char *service, const struct addrinfo *hints,
                       struct addrinfo **found) {
    (void)node, (void)service, (void)hints, (void)found;
    return EAI_FAIL;
}

struct protoent *__wrap_getprotobynumber(int number) {
    (void)number;
    return NULL;
}

struct servent *__wrap_getservbyname(const char *name, const char *protocol) {
    (void)name, (void)protocol;
    return NULL;
}
/* NOLINTEND(bugprone-reserved-identifier) */
