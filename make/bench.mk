.PHONY: bench

bench: build/compiled ## Measure against OPA, kubectl and others; ARGS picks measures, and ARGS=--write updates the docs
	@$(AS_IN_THE_IMAGE) $(BIN)/python -m bench $(ARGS)
