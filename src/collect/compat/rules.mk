# PerfSpect's names for the two programs, under which they stand in for it.
PERFSPECT_NAMES = "$(DESTDIR)$(PREFIX)/bin/perf-collect" "$(DESTDIR)$(PREFIX)/bin/perf-postprocess"

.PHONY: install-compat uninstall-compat
install-compat: install
	@for name in $(PERFSPECT_NAMES); do \
	    ours="countertop-$${name##*/perf-}"; \
	    if [ -e "$$name" ] && [ "$$(readlink "$$name")" != "$$ours" ]; then \
	        echo "$$name is another program. Move it away first." >&2; exit 1; \
	    fi; \
	    ln -sfn "$$ours" "$$name" || exit; \
	done

uninstall: uninstall-compat
uninstall-compat:
	@for name in $(PERFSPECT_NAMES); do \
	    case $$(readlink "$$name") in countertop-*) rm "$$name" || exit;; esac; \
	done
