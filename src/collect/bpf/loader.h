/* What every user of BPF needs around libbpf. */
#pragma once

#include "base/error.h"
#include "have_bpf.h"

/* What a program does, which decides the capability that it needs besides CAP_BPF. */
enum bpf_purpose { BPF_FOR_TRACING, BPF_FOR_NETWORK };

/* Call before libbpf: its own messages then show only with -v. */
void loader_quiet(void);
/* Like error_errno after a libbpf call, but finds the true cause of a refusal. Returns false. */
bool loader_error(struct error *err, const char *place, const char *action,
                  enum bpf_purpose purpose);
/* The error of a build where HAVE_BPF is 0. Returns false. */
bool loader_left_out(struct error *err, const char *place);
