# run.py holds the logic, so that Windows can do without make.
PYTHON ?= python3

.PHONY: repro test test-slow lint approve setup

repro test test-slow lint approve setup:
	@$(PYTHON) run.py $@

-include repository.mk
