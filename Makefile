CLAUDE_VERSION := 2.1.358
LINT_VERSION := v2.15.0
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

CLAUDE := .tools/claude/node_modules/.bin/claude
CLAUDE_MANIFEST := .tools/claude/node_modules/@anthropic-ai/claude-code/package.json
LINT := .tools/golangci-lint-$(LINT_VERSION)/golangci-lint

.PHONY: build run test lint chaos help pinned-claude

build: ## Build bin/conduit
	CGO_ENABLED=0 go build -trimpath -ldflags "-X main.version=$(VERSION)" -o bin/conduit ./cmd/conduit

run: build ## Build, set up on first use, and serve
	@bin/conduit setup --if-needed
	@exec bin/conduit serve

test: pinned-claude ## Run every test (needs Node, but no account); TESTFLAGS go to go test
	go test $(TESTFLAGS) -timeout 40m ./...

lint: $(LINT) ## Run gofmt, go vet and golangci-lint
	@unformatted=$$(find . -name '.?*' -prune -o -name '*.go' -exec gofmt -l {} +) || exit 1; \
	if [ -n "$$unformatted" ]; then echo "Run gofmt -w on:"; echo "$$unformatted"; exit 1; fi
	go vet ./...
	$(LINT) run --allow-parallel-runners ./...

chaos: pinned-claude ## Run the long crash and outage test
	CONDUIT_CHAOS=full go test -run TestChaos -v -timeout 90m ./cmd/conduit

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-6s %s\n", $$1, $$2 }' Makefile

pinned-claude:
	@if ! { test -x $(CLAUDE) && grep -qF '"version": "$(CLAUDE_VERSION)"' $(CLAUDE_MANIFEST); }; then \
		command -v npm >/dev/null || { echo "The tests run Claude Code, which comes from npm: install Node.js, then try again."; exit 1; }; \
		echo "Installing Claude Code $(CLAUDE_VERSION) into .tools/claude"; \
		mkdir -p .tools/claude && \
		npm install --prefix .tools/claude --no-save --no-audit --no-fund @anthropic-ai/claude-code@$(CLAUDE_VERSION); \
	fi

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
