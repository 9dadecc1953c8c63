CLAUDE_VERSION := 2.1.358
OPENCODE_VERSION := 1.19.5
TYPESCRIPT_VERSION := 7.1.2
LINT_VERSION := v2.15.0
VULNCHECK_VERSION := v1.10.0
GO_VERSION := $(shell sed -n 's/^toolchain //p' go.mod)
# An older Go's HTTP and TLS code has known holes, so it fetches the one that go.mod names.
export GOTOOLCHAIN = auto
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
PREFIX ?= $(HOME)/.local
BINARY ?= bin/conduit
# The tests mostly wait on other processes, so more run at once than there are cores.
PARALLEL ?= 6
# go test starts packages in this order, and each only once. The end-to-end tests take longest, so they go first.
# Those that often wait run beside them, and cmd/conduit, whose leak table keeps the cores busy by itself, comes last.
TEST_PACKAGES := ./cmd/conduit/e2e ./channels/... ./views/... ./hooks/... ./scheduler/... ./conduit/... ./...

# A warm turn and the hook's start-up are measured against those of 0.1.0.
RELEASED_COMMIT := a11b4a4
RELEASED := .tools/conduit-0.1.0

TSC := .tools/typescript/node_modules/.bin/tsc
LINT := .tools/golangci-lint-$(LINT_VERSION)-$(GO_VERSION)/golangci-lint

.PHONY: build binary run demo install completions dist test test-mail lint typecheck audit chaos bench picture help pinned-claude pinned-opencode pinned-typescript

build: binary ## Build bin/conduit

binary:
	CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)" -o "$(BINARY)" ./cmd/conduit

run: build ## Build, set up on first use, and serve
	@bin/conduit setup --if-needed
	@exec bin/conduit run

demo: build pinned-claude ## Try it with no account and no bot
	go run ./cmd/demo

# A shell that is not bash leaves the tilde in PREFIX=~/.local.
prefix = $(DESTDIR)$(patsubst ~%,$(HOME)%,$(PREFIX))

install: build ## Install the program and its shell completions under PREFIX (~/.local)
	@$(MAKE) -s completions
	mkdir -p "$(prefix)/bin"
	install -m 755 bin/conduit "$(prefix)/bin/conduit"
	@case ":$$PATH:" in *":$(prefix)/bin:"*) ;; *) echo "Add $(prefix)/bin to your PATH.";; esac
	@echo "Next: conduit setup, then conduit service install (or, after an upgrade, conduit service restart)."

completions:
	share="$(prefix)/share"; mkdir -p "$$share/bash-completion/completions" "$$share/zsh/site-functions" "$$share/fish/vendor_completions.d"
	bin/conduit completion bash > "$(prefix)/share/bash-completion/completions/conduit"
	bin/conduit completion zsh > "$(prefix)/share/zsh/site-functions/_conduit"
	bin/conduit completion fish > "$(prefix)/share/fish/vendor_completions.d/conduit.fish"

dist: build ## Build release archives, Debian packages and checksums into dist/
	.ci/dist "$(VERSION)"

test: pinned-claude pinned-opencode ## Run every test (needs Node, but no account); TESTFLAGS go to go test
	@command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null || \
		echo "There is no Chromium on PATH, so pages are not tested in a browser."
	@[ "$$(uname)" = Darwin ] || { command -v socat && bwrap --unshare-user --unshare-net --unshare-pid --ro-bind / / --proc /proc true; } >/dev/null 2>&1 || \
		echo "bubblewrap or socat is missing or does not start, so the sandbox's tests are skipped."
	GOGC=400 go test -parallel $(PARALLEL) -timeout 15m $(TESTFLAGS) $(TEST_PACKAGES)

test-mail: pinned-claude ## Test mail against Dovecot 2.3 and Radicale (Debian: dovecot-imapd dovecot-submissiond radicale)
	CONDUIT_TEST_MAIL=real go test $(TESTFLAGS) -count 1 -p 1 -parallel $(PARALLEL) ./channels/email/backend ./channels/email/imapbox ./channels/email/davcal
	CONDUIT_TEST_MAIL=real go test $(TESTFLAGS) -count 1 -parallel $(PARALLEL) -run 'MailAccount' ./cmd/conduit/e2e

lint: $(LINT) typecheck ## Run gofmt, go vet, golangci-lint and the TypeScript checker
	@unformatted=$$(find . -name '.?*' -prune -o -name '*.go' -exec gofmt -l {} +) || exit 1; \
	if [ -n "$$unformatted" ]; then echo "Run gofmt -w on:"; echo "$$unformatted"; exit 1; fi
	go vet ./...
	$(LINT) run --allow-parallel-runners ./...

typecheck: pinned-typescript
	@projects=$$(git ls-files tsconfig.json '*/tsconfig.json') || exit 1; \
	for project in $$projects; do echo "tsc $$project"; $(TSC) --noEmit --project "$$project" || exit 1; done

audit: ## Look for known vulnerabilities; VULNDB names another database
	go run golang.org/x/vuln/cmd/govulncheck@$(VULNCHECK_VERSION) $(if $(VULNDB),-db "$(VULNDB)") ./...

chaos: pinned-claude ## Run the long crash and outage test
	CONDUIT_CHAOS=full go test -run TestChaos -v -timeout 90m ./cmd/conduit/e2e

BENCH = CONDUIT_TEST_PROGRAM="$(CURDIR)/bin/conduit" CONDUIT_RELEASED_PROGRAM="$(CURDIR)/$(RELEASED)" \
	go test ./cmd/conduit/e2e -timeout 30m -run '^$$' -bench

bench: build pinned-claude $(RELEASED) ## Measure the built program against Claude Code alone and against 0.1.0 (Linux)
	$(BENCH) 'Turn|Conversations|PromptBytes' -benchtime 1x
	$(BENCH) 'Hook|TenThousandTasks' -benchtime 40x
	go test ./conduit/features/checkpoints/snapshot -run '^$$' -bench . -benchtime 5x
	go test -p 1 ./hooks/approval ./conduit/features/memory ./conduit/features/projects -run '^$$' -bench . -benchtime 50x
	go test ./views -run '^$$' -bench 'LongReply|Review' -benchtime 5x

$(RELEASED):
	source=$$(mktemp -d) && trap 'rm -rf "$$source"' EXIT && git archive $(RELEASED_COMMIT) | tar -x -C "$$source" && \
		$(MAKE) -C "$$source" binary VERSION=0.1.0 BINARY="$(CURDIR)/$@"

picture: pinned-claude ## Draw the README's picture of a chat again (needs the sandbox)
	CONDUIT_PICTURE="$(CURDIR)/docs/images/telegram.svg" go test -count 1 -v -run TestADayFromThePhone ./cmd/conduit/e2e

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-9s %s\n", $$1, $$2 }' Makefile

# $(call pin,FOLDER,PACKAGE,VERSION,PROGRAM) installs one npm package under .tools, unless it is there.
pin = @if ! { test -x .tools/$(1)/node_modules/.bin/$(4) && grep -qF '"version": "$(3)"' .tools/$(1)/node_modules/$(2)/package.json; }; then \
		command -v npm >/dev/null || { echo "$(2) comes from npm: install Node.js, then try again."; exit 1; }; \
		echo "Installing $(2) $(3) into .tools/$(1)"; \
		mkdir -p .tools/$(1) && \
		npm install --prefix .tools/$(1) --no-save --no-package-lock --no-audit --no-fund $(2)@$(3); \
	fi

pinned-claude:
	$(call pin,claude,@anthropic-ai/claude-code,$(CLAUDE_VERSION),claude)

pinned-opencode:
	$(call pin,opencode,opencode-ai,$(OPENCODE_VERSION),opencode)

pinned-typescript:
	$(call pin,typescript,typescript,$(TYPESCRIPT_VERSION),tsc)

$(LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
