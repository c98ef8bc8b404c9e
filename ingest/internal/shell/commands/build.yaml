# Compilers, test runners and package managers. They run the project's own code, which is taken to stay on this machine.
go|gofmt|goimports|gofumpt: {syntax: single_dash}
go version|list|doc|vet|help: {effect: read}
go env: {effect: read, when: {-w|-u: {effect: mutate}}}
go build|test|fmt|clean|fix|work|mod: {effect: mutate}
go: {flags: {-C: folder, -exec|-toolexec|-vettool: script}}
go get|install: {effect: mutate, trust_class: external_data}
go tool cover|pprof|nm|objdump: {effect: mutate}
gofmt|goimports|gofumpt: {effect: read, operands: [path], when: {-w: {effect: mutate}}}
golangci-lint|staticcheck|shellcheck|actionlint|yamllint|hadolint|mypy|pyright|flake8|pylint: {effect: read, when: {--fix: {effect: mutate}}}
golangci-lint fmt: {effect: mutate}
pytest|py.test|unittest|py_compile|venv|tox|ruff|black|isort|coverage|pre-commit|gotestsum|bats: {effect: mutate}
tsc|eslint|prettier|biome|jest|vitest|mocha|playwright|webpack|vite|esbuild|rspec|rubocop|phpunit|phpstan: {effect: mutate}
gcc|g++|cc|c++|clang|clang++|clang-format|rustc|rustfmt|javac|cmake|ctest|ninja: {effect: mutate}
cargo|dotnet|swift|mix|zig|bazel|deno|flutter build|test|check|clippy|fmt|format|lint|doc|bench|clean|compile|tree|metadata: {effect: mutate}

# A task is understood if its name says that it builds or checks.
make|just|task|rake|mise|npm|pnpm|yarn|bun|mvn|gradle|./mvnw|./gradlew:
  known: [test, "test:*", "test-*", "test_*", tests, lint, "lint:*", "lint-*", build, "build:*", "build-*", check, "check:*", "check-*",
    fmt, "fmt:*", format, "format:*", typecheck, type-check, vet, clean, compile, coverage, bench, verify, package, assemble, all]
make|just|task|rake|mvn|gradle|./mvnw|./gradlew: {effect: mutate, operands: [name]}
make: {flags: {-C|--directory: folder, -f|--file|--eval: name}}
mise run|r: {effect: mutate, operands: [name, text]}
mise ls|list|tasks|current|which|where|version|doctor: {effect: read}
mise install|use|trust: {effect: mutate}
npm|pnpm|yarn|bun: {effect: mutate, operands: [name, text], flags: {--prefix|--cwd|-C|--dir: folder, --filter|-w|--workspace: text}}
yarn: {bare: {trust_class: external_data}}
npm|pnpm|yarn|bun run|run-script: {effect: mutate, operands: [name, text]}
npm|pnpm|yarn|bun ls|list|why|root: {effect: read}
npm|pnpm|yarn|bun view|info|search|outdated|audit: {effect: read, trust_class: external_data}
npm|pnpm|yarn|bun audit fix: {effect: mutate, trust_class: external_data}
npx|bunx|uvx: {effect: mutate, operands: [command], flags: {-c|--call: script, -p|--package|--from: package}}
pnpm|yarn|npm|bundle|mise exec: {effect: mutate, operands: [command]}
uv|poetry|pipenv|pdm run: {effect: mutate, operands: [command], flags: {--with: package, --python|--extra|--group: text}}

npm|pnpm|yarn|bun install|i|ci|add|update|upgrade|remove|uninstall: &install
  effect: mutate
  trust_class: external_data
  operands: [package]
  flags: {--registry|-i|--index-url|--extra-index-url|--git: package}
pip|pip3|pipx|uv|poetry|pipenv|cargo|gem|bundle|composer|brew|apt|apt-get|apk|dnf install|add|sync|lock|update|upgrade|remove|uninstall: *install
uv pip install|sync|compile: *install
uv venv|init|build: {effect: mutate}
pip|pip3|brew|gem list|show|freeze: {effect: read}
npm|pnpm|yarn|bun|cargo|uv|poetry publish: {effect: send, to: the package registry, flags: {--registry: address}}
twine|gem upload|push: {effect: send, to: the package registry, operands: [file], flags: {--repository-url|--host: url}}
