.PHONY: crds chart-version image kind minikube e2e e2e-tools

DOCKER ?= docker
HELM ?= helm
IMAGE ?= localhost/kubegraft:$(shell sed -n 's/^appVersion: //p' charts/kubegraft/Chart.yaml)
KIND_CLUSTER ?= kind
MINIKUBE_PROFILE ?= minikube

# Tagged by its content, so that installing a new build replaces the Pods.
BUILD_TAG = $(shell $(DOCKER) image inspect --format '{{.Id}}' $(IMAGE) | sed 's/^sha256://' | cut -c1-12)
BUILD = localhost/kubegraft:build-$(BUILD_TAG)
INSTALL_BUILD = $(HELM) upgrade --install kubegraft charts/kubegraft --namespace kubegraft --create-namespace \
	--wait --set image.repository=localhost/kubegraft,image.tag=build-$(BUILD_TAG) $(ARGS)

crds: $(INSTALLED) ## Write the chart's CRDs from the policy models
	$(BIN)/python -m scripts.generate_crds

chart-version: $(INSTALLED) ## Give the chart the version in webhook/kubegraft/__init__.py
	version=$$($(BIN)/kubegraft --version | cut -d ' ' -f 2); chart=charts/kubegraft/Chart.yaml; \
	sed -E "s/^(version|appVersion): .*/\1: $$version/" $$chart > $$chart.new && mv $$chart.new $$chart

image: ## Build the container image, named IMAGE
	$(DOCKER) build --tag $(IMAGE) .

kind: image ## Build, load and install on the kind cluster KIND_CLUSTER, made if need be; ARGS go to helm
	kind get clusters | grep -qx $(KIND_CLUSTER) || kind create cluster --name $(KIND_CLUSTER)
	$(DOCKER) tag $(IMAGE) $(BUILD)
	kind load docker-image --name $(KIND_CLUSTER) $(BUILD)
	$(INSTALL_BUILD) --kube-context kind-$(KIND_CLUSTER)

minikube: image ## The same on minikube's MINIKUBE_PROFILE
	minikube status --profile $(MINIKUBE_PROFILE) >/dev/null || minikube start --profile $(MINIKUBE_PROFILE)
	$(DOCKER) tag $(IMAGE) $(BUILD)
	minikube image load --profile $(MINIKUBE_PROFILE) $(BUILD)
	$(INSTALL_BUILD) --kube-context $(MINIKUBE_PROFILE)

e2e-tools: $(INSTALLED)
	$(BIN)/python -c "from tests.harness.tools import tool; tool('kubectl'); tool('helm', '3'); tool('helm', '4')"

# The suite stops every replica under a policy on all kinds, so an exported KUBECONFIG is never enough.
e2e: e2e-tools ## Run tests/e2e on a new kind cluster of three nodes, or with `KUBECONFIG=FILE IMAGE=NAME:TAG` on a disposable one
ifeq ($(origin KUBECONFIG),command line)
	$(if $(filter command line,$(origin IMAGE)),,$(error Add IMAGE=NAME:TAG, an image that this cluster can run))
	E2E_KUBECONFIG=$(abspath $(KUBECONFIG)) E2E_IMAGE=$(IMAGE) $(BIN)/pytest tests/e2e $(ARGS)
else
	$(DOCKER) build --tag $(IMAGE) .
	set -e; export KUBECONFIG=$$(mktemp); name=kubegraft-e2e-$$$$; \
	trap 'kind delete cluster --name $$name; rm -f $$KUBECONFIG' EXIT; trap 'exit 130' INT TERM; \
	kind create cluster --name $$name --config tests/e2e/kind.yaml --wait 2m; \
	kind load docker-image --name $$name $(IMAGE); \
	E2E_KIND_CLUSTER=$$name E2E_KUBECONFIG=$$KUBECONFIG E2E_IMAGE=$(IMAGE) $(BIN)/pytest tests/e2e $(ARGS)
endif
