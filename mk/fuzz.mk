# libFuzzer on each parser: `make fuzz FUZZERS="formula" FUZZ_SECONDS=20`. An input that fails is left
# in the build folder; once it is fixed, it belongs in tests/fuzz/inputs/NAME, which CI replays.
FUZZERS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ_FLAGS ?= -max_total_time=$(FUZZ_SECONDS)
FUZZING := BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g -fsanitize=fuzzer-no-link,address,undefined \
    -fno-sanitize-recover=all -U_FORTIFY_SOURCE'

$(BUILD)/obj/tests/fuzz/%.o: INCLUDES += -Itests/unit
$(BUILD)/fuzz_collect_%: $(BUILD)/obj/tests/fuzz/fuzz_collect_%.o $(BUILD)/collect.a $(BUILD)/shared.a
	@$(LINK) -fsanitize=fuzzer $^ $(COLLECT_LIBS) -o $@
$(BUILD)/fuzz_%: $(BUILD)/obj/tests/fuzz/fuzz_%.o $(BUILD)/postprocess.a $(BUILD)/shared.a
	@$(LINK) -fsanitize=fuzzer $^ $(POSTPROCESS_LIBS) -o $@

.PHONY: fuzz fuzz-replay run-fuzzers
fuzz:
	@tools/install-packages build fuzz
	@$(MAKE) $(JOBS) -k $(FUZZING) run-fuzzers

fuzz-replay:
	@$(MAKE) fuzz FUZZ_FLAGS=-runs=0

run-fuzzers: $(addprefix run-fuzzer-,$(FUZZERS))

run-fuzzer-%: $(BUILD)/fuzz_%
	@mkdir -p $(BUILD)/corpus/$*
	@$< $(FUZZ_FLAGS) -timeout=20 -close_fd_mask=3 -artifact_prefix=$(BUILD)/$*- $(BUILD)/corpus/$* \
	    tests/fuzz/inputs/$* 2>$(BUILD)/$*.log || \
	    { tail -n 40 $(BUILD)/$*.log; exit 1; }
	@echo "fuzz_$*: $$(grep '^Done' $(BUILD)/$*.log)"
