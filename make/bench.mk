.PHONY: bench

bench: $(INSTALLED) ## Measure against OPA, kubectl and others; ARGS picks measures, and ARGS=--write updates the docs
	@$(BIN)/python -m bench $(ARGS)
