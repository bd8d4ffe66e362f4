/* The programs behind the event file, as one object. hooks.c says where each is attached. */
#include "collect/bpf/kernel/cpus.h"
#include "collect/bpf/kernel/pelt.h"
#include "collect/bpf/kernel/tasks.h"
