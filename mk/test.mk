# Tests. A unit test is one program; its folder says which program's code it is linked with.
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/unit/*/test_*.c)))
unit_support = $(call objects,$(filter-out tests/unit/$(1)/test_%,$(wildcard tests/unit/$(1)/*.c)))
SANITIZED := BUILD=$(BUILD)/sanitized COLLECT_LINKAGE=-pie \
    CFLAGS='-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all \
    -fno-omit-frame-pointer -U_FORTIFY_SOURCE'
JOBS := $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
pytest = COUNTERTOP_BUILD=$(abspath $(1)) $(PYTHON) -B -m pytest -q

# Lets a test include the helpers of another folder, such as "shared/scratch.h".
$(BUILD)/obj/tests/unit/%.o: INCLUDES += -Itests/unit

define unit_rule
$(BUILD)/tests/unit/$(1)/%: $(BUILD)/obj/tests/unit/$(1)/%.o \
        $(sort $(call unit_support,$(1)) $(call unit_support,shared)) $(2) $(BUILD)/shared.a
	@mkdir -p $$(@D)
	@$$(LINK) -pie $$^ $(3) -lcmocka -o $$@
endef
$(eval $(call unit_rule,shared,,$$(POSTPROCESS_LIBS)))
$(eval $(call unit_rule,collect,$(BUILD)/collect.a,$$(COLLECT_LIBS)))
$(eval $(call unit_rule,postprocess,$(BUILD)/postprocess.a,$$(POSTPROCESS_LIBS)))

# The programs again, with a way to fail each of their allocations and system calls in turn.
comma := ,
FAULTS = $(addprefix -Wl$(comma)--wrap=,$(shell sed -n 's/^WRAP.[^,]*, \([a-z0-9_]*\).*/\1/p' \
    tests/faults/inject.c))
$(BUILD)/faulty-collect: $(call objects,src/collect/main.c $(COLLECT_SOURCES))
$(BUILD)/faulty-postprocess: $(call objects,src/postprocess/main.c $(POSTPROCESS_SOURCES))
$(BUILD)/faulty-%: $(call objects,tests/faults/inject.c) $(BUILD)/shared.a
	@$(LINK) -pie $(filter %.o,$^) $(BUILD)/shared.a $(FAULTS) \
	    $(if $(filter collect,$*),$(COLLECT_LIBS),$(POSTPROCESS_LIBS)) -o $@

.PHONY: faulty test test-all test-unit test-sanitized test-e2e test-heavy
test:
	@tools/install-packages build test
	@$(MAKE) $(JOBS) all test-unit
	@$(MAKE) test-sanitized
	@$(MAKE) $(JOBS) test-e2e

test-all: test
	@$(MAKE) $(JOBS) test-heavy

test-unit: $(UNIT_TESTS)
	@for test in $^; do $$test || exit; done

test-sanitized:
	@$(MAKE) $(JOBS) $(SANITIZED) test-unit

test-e2e: all
	$(call pytest,$(BUILD)) tests/e2e

faulty:
	@$(MAKE) $(JOBS) $(SANITIZED) $(addprefix $(BUILD)/sanitized/faulty-,collect postprocess)

test-heavy: all faulty
	@tools/install-packages heavy
	$(call pytest,$(BUILD)) tests/heavy
