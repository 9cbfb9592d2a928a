package rcl

import (
	"reflect"
	"testing"
)

func TestRclgoKeepsItsHandlesWhereWeReadThem(t *testing.T) {
	for entity, name := range handles {
		_, err := handleField(entity, name)
		if err != nil {
			t.Error(err)
		}
	}
}

func TestAHandleThatHasMovedIsNoticed(t *testing.T) {
	for what, entity := range map[string]reflect.Type{
		"renamed":        reflect.TypeFor[struct{ node *int }](),
		"held by value":  reflect.TypeFor[struct{ rcl_node_t int }](),
		"another struct": reflect.TypeFor[struct{ rcl_node_t *testing.T }](),
	} {
		_, err := handleField(entity, "rcl_node_t")
		if err == nil {
			t.Errorf("a handle that is %s passed", what)
		}
	}
}
