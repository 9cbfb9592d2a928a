package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// hiddenEffects returns the statements at the head of an if or a switch that do more than declare what it tests.
func hiddenEffects(file *ast.File) (found []ast.Stmt) {
	for node := range ast.Preorder(file) {
		var first ast.Stmt
		switch statement := node.(type) {
		case *ast.IfStmt:
			first = statement.Init
		case *ast.SwitchStmt:
			first = statement.Init
		case *ast.TypeSwitchStmt:
			first = statement.Init
		}
		assignment, assigns := first.(*ast.AssignStmt)
		declares := assigns && assignment.Tok == token.DEFINE
		if first != nil && !declares {
			found = append(found, first)
		}
	}
	return found
}

// No linter has this rule. The test also sees nodes/ros and the files behind build tags, without their libraries.
func TestNoConditionHidesASideEffect(t *testing.T) {
	const sample = "package p; func f() { if x = 1; ok {} else if g(); ok {}; switch x++; {}; if y := g(); y {} }"
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "sample.go", sample, 0)
	if err != nil || len(hiddenEffects(file)) != 3 {
		t.Fatal("the sample's three are not found", err)
	}
	err = filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, statement := range hiddenEffects(file) {
			t.Errorf("%v: give this statement a line of its own", files.Position(statement.Pos()))
		}
		return nil
	})
	if err != nil {
		t.Error(err)
	}
}
