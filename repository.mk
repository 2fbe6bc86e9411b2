# The tasks that serve only this repository, and not a project from `digits init`.
PIN = uv pip compile --universal --python-version 3.11 --no-header --no-annotate -q pyproject.toml

.PHONY: bench portability pins

bench:
	@$(PYTHON) run.py bench $(ONLY)

portability:
	tests/portability.sh $(ONLY)

# Needs uv. Each file adds to those before it.
pins:
	$(PIN) -o requirements.txt
	$(PIN) --extra test -c requirements.txt \
		| grep -vxFf requirements.txt > requirements-test.txt
	$(PIN) --extra test-slow -c requirements.txt -c requirements-test.txt \
		| grep -vxF -f requirements.txt -f requirements-test.txt > requirements-test-slow.txt
