// Package layers holds the test of how the packages depend on each other.
package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// layers lists the packages from the bottom up. One may import only those in earlier rows.
var layers = [][]string{
	{"urdf", "trace", "msgs", "config"}, {"robot", "recording"}, {"control", "plant", "logcheck"},
	{"learner", "certifier", "commission"}, {"commission"}, {"experiment"}, {"report"}, {"result"}, {"nodes"}, {"cmd"},
}

// insideNodes does the same for the folders of nodes, whose own files are "". So no node imports another.
var insideNodes = [][]string{
	{"bus", "link"}, {""}, {"internal"},
	{"controller", "learner", "certifier", "recorder", "watchdog", "listener", "simulator"}, {"system"}, {"ros"},
}

var mathematics = []string{"robot", "control", "learner", "certifier", "commission"}

// simulators are the only files that may know the true robot.
var simulators = []string{
	"plant/", "config/", "cmd/pss-rig/", "nodes/simulator/", "nodes/system/simulate.go", "cmd/pss/flags.go",
}

func layer(table [][]string, name string) int {
	return slices.IndexFunc(table, func(row []string) bool { return slices.Contains(row, name) })
}

// folders returns the first two folders of a package's path.
func folders(path string) (first, second string) {
	first, rest, _ := strings.Cut(path, "/")
	second, _, _ = strings.Cut(rest, "/")
	return first, second
}

func mayImport(from, to string, simulates bool) bool {
	own, ownPart := folders(from)
	other, otherPart := folders(to)
	switch {
	case other == "plant" && !simulates:
		return false
	case slices.Contains(mathematics, own) && (other == "msgs" || other == "recording"):
		return false
	case own == "nodes" && other == "nodes":
		return ownPart == otherPart || layer(insideNodes, otherPart) < layer(insideNodes, ownPart)
	}
	return other == own || other == "internal" || layer(layers, other) < layer(layers, own)
}

func TestImportsPointOneWayAndOnlyTheSimulatorKnowsTheTruth(t *testing.T) {
	files := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		own, _, _ := strings.Cut(path, "/")
		if err != nil || own == "internal" || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		files++
		if err != nil {
			return err
		}
		simulates := slices.ContainsFunc(simulators, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			inside, ours := strings.CutPrefix(imported, "pss_control/")
			if ours && !mayImport(filepath.Dir(path), inside, simulates) {
				t.Errorf("%s imports %s", path, imported)
			}
		}
		ast.Inspect(file, func(node ast.Node) bool {
			if field, ok := node.(*ast.SelectorExpr); ok && field.Sel.Name == "Plant" && !simulates {
				t.Errorf("%s reads the plant's parameters", path)
			}
			return true
		})
		return nil
	})
	if err != nil || files < 50 {
		t.Errorf("looked at %d files: %v", files, err)
	}
}
