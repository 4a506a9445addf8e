.PHONY: fuzz soak

# Not in the lock, since it is large and has wheels for few platforms.
ATHERIS := atheris==3.0.0

fuzz: $(INSTALLED) ## Fuzz each parser for ten minutes; ARGS="--seconds 60 policy" for less
	$(BIN)/python -m pip install --quiet $(ATHERIS)
	$(BIN)/python -m tests.reliability.fuzzing $(ARGS)

soak: $(INSTALLED) ## Check a million answers of the real server while its policies keep changing
	SOAK_REVIEWS=$${SOAK_REVIEWS:-1000000} $(BIN)/pytest --quiet --capture=no tests/reliability/soak
