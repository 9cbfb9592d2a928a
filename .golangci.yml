version: "2"
linters:
  enable: [copyloopvar, errorlint, gocognit, gocyclo, lll, misspell, unconvert, wastedassign]
  settings:
    gocognit:
      min-complexity: 30
    gocyclo:
      min-complexity: 25
    lll:
      line-length: 140
      tab-width: 4
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gocognit, gocyclo]
      # A parameter is declared in a struct tag, which cannot be wrapped.
      - path: config/declare
        linters: [lll]
formatters:
  enable: [gofmt, golines]
  settings:
    golines:
      max-len: 140
      reformat-tags: false
