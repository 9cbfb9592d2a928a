package examples

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pss_control/config"
	"pss_control/internal/testkit/fixture"
)

// pages returns the text of each page of the manual, by its path from the repository's top.
func pages(t *testing.T) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		files, err := filepath.Glob(filepath.Join("..", pattern))
		fixture.Check(t, err)
		for _, file := range files {
			text, err := os.ReadFile(file)
			fixture.Check(t, err)
			all[strings.TrimPrefix(file, "../")] = string(text)
		}
	}
	if all["README.md"] == "" {
		t.Fatal("the manual was not found")
	}
	return all
}

var (
	fenced      = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\[[^\]]+\]\(([^) ]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchors returns those that GitHub gives a page's headings.
func anchors(text string) (all []string) {
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
		all = append(all, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return all
}

func TestEveryLinkLeadsSomewhereAndEveryPageIsLinked(t *testing.T) {
	all, linked := pages(t), map[string]bool{"README.md": true}
	for page, text := range all {
		prose := inlineCode.ReplaceAllString(fenced.ReplaceAllString(text, ""), "code")
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(match[1], "://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
				linked[target] = true
			}
			_, missing := os.Stat(filepath.Join("..", target))
			if missing != nil || anchor != "" && !slices.Contains(anchors(all[target]), anchor) {
				t.Errorf("%s: the link to %s leads nowhere", page, match[1])
			}
		}
	}
	for page := range all {
		if !linked[page] {
			t.Errorf("no page links to %s", page)
		}
	}
}

func TestEveryParameterThatIsNamedExists(t *testing.T) {
	var sections []string
	for _, parameter := range config.Parameters {
		section, _, _ := strings.Cut(parameter.Name, ".")
		sections = append(sections, section)
	}
	named := regexp.MustCompile("[` '](?:" + strings.Join(slices.Compact(sections), "|") + `)\.([a-z_0-9]+)[` + "`:]")
	fileEndings := []string{"csv", "json", "yaml", "urdf", "html", "bin", "md", "go", "py"}
	for page, text := range pages(t) {
		for _, match := range named.FindAllStringSubmatch(text, -1) {
			name := match[0][1 : len(match[0])-1]
			_, unknown := config.Lookup(name)
			if unknown != nil && !slices.Contains(fileEndings, match[1]) {
				t.Errorf("%s: %v", page, unknown)
			}
		}
	}
}

func TestEveryParameterFileLoads(t *testing.T) {
	optional := regexp.MustCompile(`(?m)^( +)# (\w+\.\w+:)`)
	for page, text := range pages(t) {
		for _, block := range fenced.FindAllStringSubmatch(text, -1) {
			if block[1] == "yaml" && strings.HasPrefix(block[2], "/**:") {
				fixture.Check(t, config.Default().Parse(optional.ReplaceAllString(block[2], "$1$2"), page))
			}
		}
	}
}
