.PHONY: test-compiled

# A copy of the package, compiled as in the image. Only the targets that put it on PYTHONPATH ever see it.
COMPILED := build/compiled
AS_IN_THE_IMAGE := PYTHONPATH=$(abspath $(COMPILED))

$(COMPILED): scripts/compile.py $(shell find webhook -name __pycache__ -prune -o -print) | $(INSTALLED)
	rm -rf $@ $@.new
	mkdir -p $@.new && cp -R webhook/kubegraft $@.new
	$(BIN)/python scripts/compile.py $@.new
	$(BIN)/python -m compileall -q $@.new
	mv $@.new $@

test-compiled: $(COMPILED) ## Run the tests of the compiled modules on a compiled copy; needs a C compiler
	$(AS_IN_THE_IMAGE) $(BIN)/python -c "from kubegraft.server import app; assert app.is_compiled()"
	$(AS_IN_THE_IMAGE) $(PYTEST) -m "not slow" $(COMPILED_TESTS) $(ARGS)

COMPILED_TESTS := tests/admission tests/authz/test_abac.py tests/kube/test_constraints.py \
	tests/patch/test_differences.py tests/patch/test_properties.py tests/reliability/test_fuzzing.py \
	tests/policy/mutation tests/server/http tests/server/test_reviews.py \
	tests/policy/expressions $(patsubst %,tests/policy/validation/test_%.py,patterns updates wording workloads) \
	--ignore tests/policy/mutation/test_in_a_cluster.py
