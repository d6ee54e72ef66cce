# Parameters of `make dist`; VERSION is also that of `make build` and `make install`.
VERSION ?= $(shell sed -n 's/.*[[:space:]]Version = "\(.*\)"/\1/p' provider/provider.go)
PLUGIN_DOWNLOAD_URL ?=
PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64
DIST ?= dist
RELEASE_BUILD ?= env CGO_ENABLED=0 go build -trimpath

PYTHON ?= python3

MODULE := github.com/ec2ops/pulumi-ec2ops
PLUGIN := pulumi-resource-ec2ops
STAMP_VERSION = -X $(MODULE)/provider.Version=$(VERSION) -X main.version=$(VERSION)
PULUMI_VERSION = $(shell go list -C tools/pulumi -m -f '{{.Version}}' github.com/pulumi/pulumi/pkg/v3)
NODE_TOOLS := .build/node/installed
PYTHON_TOOLS := .build/venv/installed
KUBERNETES_TOOLS := .build/kubernetes/installed
RELEASE_TOOLS := .build/release/installed
SDK_TOOLS := .build/sdk/installed
GORELEASER := .build/release/bin/goreleaser release --clean --timeout 2h
NPM_CI := npm ci --ignore-scripts --no-audit --no-fund --loglevel error
IN_PROCESS_SUITES := ./tests/asg ./tests/amicopy ./tests/launchtemplate ./tests/volume ./tests/compat ./tests/stateful ./tests/promises

.DELETE_ON_ERROR:
.PHONY: help build sim cli tools generate demo test lint race soak bench bench-peers install dist dist-plugins dist-sdks release release-snapshot release-sdks clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-17s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build the provider into bin/
	go build -ldflags '$(STAMP_VERSION)' -o bin/$(PLUGIN) .

sim: ## Build the simulator into bin/
	go build -ldflags '$(STAMP_VERSION)' -o bin/ec2ops-sim ./cmd/ec2ops-sim

cli: ## Build the Pulumi CLI and its YAML host into bin/, unless they are on PATH
ifeq ($(shell command -v pulumi >/dev/null && command -v pulumi-language-yaml),)
cli: bin/pulumi bin/pulumi-language-yaml
endif

tools: cli ## The same and, given micromamba, the Kubernetes API server that the tests run
ifneq ($(shell command -v micromamba),)
tools: $(KUBERNETES_TOOLS)
endif

generate: ## Write schema.json, the SDKs and docs/reference.md
	go run ./tools/generate

demo: build cli ## Ship a new AMI to a fleet on the simulator, through a real `pulumi up`
	go build -o bin/demo ./tests/demo
	@exec bin/demo

test: build cli $(KUBERNETES_TOOLS) $(NODE_TOOLS) $(PYTHON_TOOLS) $(SDK_TOOLS) ## Run every test
	go test -count 1 -timeout 30m ./...

lint: bin/golangci-lint $(NODE_TOOLS) $(PYTHON_TOOLS) $(RELEASE_TOOLS) ## Lint, type-check, and check that generated files are current
	go run ./tools/generate -check
	go vet -tags bench ./...
	bin/golangci-lint run
	go build -C sdk/go ./...
	go vet -C examples/fleet-go ./...
	cd examples/fleet-go && ../../bin/golangci-lint run
	.build/node/node_modules/.bin/tsc -p tools/node
	.build/venv/bin/python -X pycache_prefix=.build/pycache -m compileall -q sdk/python
	.build/venv/bin/mypy --config-file tools/python/mypy.ini
	.build/release/bin/goreleaser check --quiet
	.build/release/bin/actionlint

race: ## Run the in-process tests under the race detector
	go test -count 1 -race -timeout 60m ./provider/... $(IN_PROCESS_SUITES)

soak: ## Run the property tests on 10,000 seeds, and the planner's on 100,000
	EC2OPS_SEEDS=100000 go test -count 1 -timeout 0 -run '^TestProperty' ./provider/rollout
	EC2OPS_SEEDS=10000 go test -count 1 -timeout 0 -run '^TestProperty' ./tests/asg ./tests/amicopy ./tests/stateful ./tests/promises ./tests/gates

bench: build cli ## Measure the provider on the simulator
	go test -run '^$$' -bench . -benchmem -count 5 ./provider/rollout
	go test -count 1 -timeout 0 -tags bench -v ./tests/bench

bench-peers: build cli ## Compare it with Terraform and Ansible
	go run ./tests/bench/peers

install: build cli ## Put the provider into Pulumi's plugin cache
	PATH="$(CURDIR)/bin:$$PATH" pulumi plugin install resource ec2ops $(VERSION) --file bin/$(PLUGIN) --reinstall

dist: dist-plugins dist-sdks ## Build a release into dist/; takes VERSION, PLUGIN_DOWNLOAD_URL and PLATFORMS

dist-plugins: ## Build only the archives of the plugin and the simulator, and their checksums
	tools/dist-plugins.sh '$(DIST)' '$(VERSION)' '$(PLATFORMS)' $(RELEASE_BUILD) \
		-ldflags '-s -w $(STAMP_VERSION) -X $(MODULE)/provider.PluginDownloadURL=$(PLUGIN_DOWNLOAD_URL)'

dist-sdks: $(SDK_TOOLS) ## Build only the npm tarball and the wheel
	tools/dist-sdks.sh '$(DIST)' '$(VERSION)' '$(PLUGIN_DOWNLOAD_URL)'

release: release-sdks $(RELEASE_TOOLS) ## Publish the tag TAG on GitHub, as the release workflow does
	@test '$(TAG)' = 'v$(VERSION)' || { echo "The tag is '$(TAG)', but provider/provider.go says $(VERSION)."; exit 1; }
	go test -count 1 ./tests/schema -release
	$(GORELEASER)

release-snapshot: release-sdks $(RELEASE_TOOLS) ## Build that release into dist/, and publish nothing
	VERSION='$(VERSION)' $(GORELEASER) --snapshot

release-sdks:
	rm -rf .build/release-sdks
	$(MAKE) dist-sdks DIST=.build/release-sdks

clean: ## Remove everything that was built or installed in the checkout
	rm -rf bin dist .build

bin/pulumi: tools/pulumi/go.mod
	@echo "Building the Pulumi CLI. The first time, this takes several minutes."
	go build -C tools/pulumi -o $(CURDIR)/$@ \
		-ldflags '-X github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=$(PULUMI_VERSION)' tool

bin/pulumi-language-yaml: tools/yaml/go.mod
	go build -C tools/yaml -o $(CURDIR)/$@ tool

bin/golangci-lint: tools/lint/go.mod
	go build -C tools/lint -o $(CURDIR)/$@ tool

$(NODE_TOOLS): tools/node/package.json tools/node/package-lock.json
	mkdir -p $(@D)
	cp $^ $(@D)
	cd $(@D) && $(NPM_CI) --include dev
	touch $@

$(PYTHON_TOOLS): tools/python/requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(SDK_TOOLS): tools/node/package.json tools/node/package-lock.json tools/python/build-requirements.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r tools/python/build-requirements.txt
	cp $(filter tools/node/%,$^) $(@D)
	cd $(@D) && $(NPM_CI) --omit dev
	touch $@

$(KUBERNETES_TOOLS) $(RELEASE_TOOLS): .build/%/installed: tools/%/environment.yml
	@command -v micromamba >/dev/null || { echo "Install micromamba, which fetches the programs in $< from conda-forge."; exit 1; }
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(CURDIR)/$(@D) --override-channels --channel conda-forge --file $<
	touch $@
