version: "2"

run:
  build-tags: [bench]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - errorlint
    - gocritic
    - misspell
    - revive
  exclusions:
    rules:
      # A Go type's name is its name in the schema, where all resources share one namespace.
      - { linters: [revive], path: ^provider/, text: that stutters }

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
