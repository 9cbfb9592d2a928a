version: "2"
linters:
  enable: [copyloopvar, errorlint, misspell, unconvert, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, golines]
  settings:
    golines:
      max-len: 140
      reformat-tags: false
