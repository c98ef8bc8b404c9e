version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - nolintlint
    - revive
    - unconvert
    - wastedassign
  exclusions:
    presets:
      - std-error-handling # Close, Flush, Remove and printing
    rules:
      - { linters: [staticcheck], text: "unknown `embed` tag option" } # an option of JSON v2
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: bare-return
        - name: context-keys-type
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-equal
        - name: var-declaration

    # Which of our packages may import which. Tests may import anything.
    depguard:
      rules:
        schema:
          list-mode: lax
          files: ["${base-path}/schema/**", "!$test"]
          allow: [github.com/backtrail/backtrail/schema]
          deny:
            - { pkg: github.com/backtrail/backtrail, desc: schema imports nothing of ours }
        replay:
          list-mode: lax
          files: ["${base-path}/replay/**", "!$test"]
          allow:
            - github.com/backtrail/backtrail/internal/secrets
            - github.com/backtrail/backtrail/replay
            - github.com/backtrail/backtrail/schema
          deny:
            - { pkg: github.com/backtrail/backtrail, desc: replay is pure and imports only what does no I/O }
        ground:
          list-mode: lax
          files: ["${base-path}/internal/**", "!${base-path}/internal/testrig/**", "!$test"]
          allow:
            - github.com/backtrail/backtrail/internal
            - github.com/backtrail/backtrail/schema
          deny:
            - { pkg: github.com/backtrail/backtrail, desc: internal lies below replay and both paths }
        ingest:
          list-mode: lax
          files: ["${base-path}/ingest/**", "!$test"]
          allow:
            - github.com/backtrail/backtrail/ingest
            - github.com/backtrail/backtrail/internal
            - github.com/backtrail/backtrail/schema
          deny:
            - { pkg: github.com/backtrail/backtrail, desc: the write path stands on internal and schema }
        publish:
          list-mode: strict
          files: ["${base-path}/ingest/publish/**", "!$test"]
          allow:
            - $gostd
            - github.com/backtrail/backtrail/internal/ledger/wire
            - github.com/backtrail/backtrail/schema
            - github.com/go-json-experiment/json
            - github.com/nats-io/nats.go
        query:
          list-mode: lax
          files: ["${base-path}/query/**", "!$test"]
          allow:
            - github.com/backtrail/backtrail/internal
            - github.com/backtrail/backtrail/query
            - github.com/backtrail/backtrail/replay
            - github.com/backtrail/backtrail/schema
          deny:
            - { pkg: github.com/backtrail/backtrail, desc: the read path stands on replay and what is below it }
        client:
          list-mode: lax
          files: ["${base-path}/query/api/**", "${base-path}/query/client/**", "!$test"]
          allow:
            - github.com/backtrail/backtrail/query/api
            - github.com/backtrail/backtrail/replay$
            - github.com/backtrail/backtrail/schema
          deny:
            - { pkg: github.com/backtrail/backtrail, desc: the client stays light }
        dashboards:
          list-mode: lax
          files: ["${base-path}/dashboards/**", "!$test"]
          allow:
            - github.com/backtrail/backtrail/dashboards
            - github.com/backtrail/backtrail/internal/words
            - github.com/backtrail/backtrail/query/api
            - github.com/backtrail/backtrail/query/client
            - github.com/backtrail/backtrail/query/graph
            - github.com/backtrail/backtrail/replay$
            - github.com/backtrail/backtrail/schema
          deny:
            - { pkg: github.com/backtrail/backtrail, desc: Grafana reads through the HTTP client }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
