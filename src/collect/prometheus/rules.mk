# libevent's name look-ups would bring NSS into a static program; no_lookups.c stands in for them.
COLLECT_LIBS += -levent_extra -levent_core \
    -Wl,--wrap=getaddrinfo,--wrap=getprotobynumber,--wrap=getservbyname
