.PHONY: abac-agreement

abac-agreement: $(INSTALLED) ## Compare ABAC with kube-apiserver's on ten generated files and 10,000 questions
	ABAC_FILES=10 ABAC_QUESTIONS=1000 $(BIN)/pytest --capture=no tests/authz/test_abac_agreement.py
