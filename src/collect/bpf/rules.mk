# BPF programs. Each NAME.bpf.c under src/collect becomes "NAME.skel.h". Without the tools, the C
# files that need libbpf are left out, and "have_bpf.h" says so to the others. BPF=no forces that.
CLANG ?= clang
BPFTOOL ?= $(firstword $(shell PATH="$$PATH:/usr/sbin:/sbin" command -v bpftool) bpftool)
BPF_LIBS := -lbpf -lelf -lz -lzstd

# The function that is linked came with libbpf 1.0.
BPF_LACKS := $(strip $(if $(filter no,$(BPF)),BPF=no, \
    $(shell echo | $(CLANG) -target bpf -fsyntax-only -xc - 2>/dev/null || echo clang) \
    $(shell $(BPFTOOL) version >/dev/null 2>&1 || echo bpftool) \
    $(if $(call links,!libbpf_bpf_map_type_str(0),$(CPPFLAGS) -include bpf/libbpf.h $(BPF_LIBS)),, \
        libbpf)))

BPF_PROGRAMS := $(sort $(shell find src/collect -name '*.bpf.c'))
BPF_USERS := $(shell grep -lE '^.include (<bpf/|".*\.skel\.h")' $(COLLECT_SOURCES) /dev/null)
BPF_HEADERS := $(BUILD)/generated/have_bpf.h

ifeq ($(BPF_LACKS),)
BPF_HEADERS += $(patsubst %.bpf.c,$(BUILD)/generated/%.skel.h,$(notdir $(BPF_PROGRAMS)))
COLLECT_LIBS += $(BPF_LIBS)
else
COLLECT_SOURCES := $(filter-out $(BPF_USERS),$(COLLECT_SOURCES))
endif
GENERATED_HEADERS += $(BPF_HEADERS)
$(call objects,$(COLLECT_SOURCES)): | $(BPF_HEADERS)

# Rewritten only when the answer changes, so that installing a tool rebuilds what it affects.
.PHONY: bpf-tools
$(BUILD)/generated/have_bpf.h: bpf-tools
	@mkdir -p $(@D)
	@printf '#define HAVE_BPF %s\n#define BPF_LACKS "%s"\n' $(if $(BPF_LACKS),0,1) '$(BPF_LACKS)' >$@.new
	@if cmp -s $@.new $@; then rm $@.new; else mv $@.new $@; fi
	$(if $(BPF_LACKS),@echo "  Leaving out --sched and --traffic (missing: $(BPF_LACKS))")

# The programs use no register layout, so one object serves every 64-bit little-endian machine, and
# the building machine's headers will do. Linking it with bpftool drops the DWARF.
vpath %.bpf.c $(sort $(dir $(BPF_PROGRAMS)))
$(BUILD)/generated/%.skel.h: %.bpf.c
	@mkdir -p $(@D) $(BUILD)/obj/bpf
	@echo "  BPF $<"
	@$(CLANG) -target bpf -O2 -g -Wall $(if $(WERROR),-Werror) -Isrc -fdebug-prefix-map=$(CURDIR)=. \
	    -idirafter /usr/include/$(shell uname -m)-linux-gnu \
	    -MMD -MP -MT $@ -c $< -o $(BUILD)/obj/bpf/$*.o
	@$(BPFTOOL) gen object $(BUILD)/obj/bpf/$*.bpf.o $(BUILD)/obj/bpf/$*.o
	@{ printf '#pragma GCC system_header\n/* NOLINTBEGIN */\n'; \
	    $(BPFTOOL) gen skeleton $(BUILD)/obj/bpf/$*.bpf.o && echo '/* NOLINTEND */'; } >$@
