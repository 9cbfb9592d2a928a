package report

import (
	_ "embed" // for the layout
	"html/template"
)

//go:embed identified.html
var identifiedLayout string

// The page calls this table as the template "identified".
var _ = template.Must(page.New("identified.html").Parse(identifiedLayout))
