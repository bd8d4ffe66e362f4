# From a fresh clone to a report about this machine.
.PHONY: demo
demo:
	@tools/install-packages build
	@$(MAKE) $(JOBS) all
	@echo "Recording for 10 seconds"
	@if [ "$$(id -u)" != 0 ] && command -v sudo >/dev/null && sudo -v; then as_root=sudo; fi; \
	    $$as_root $(BUILD)/collect --timeout 10
	@$(BUILD)/postprocess
	@echo "Open the report: file://$(CURDIR)/metric_out.html"
