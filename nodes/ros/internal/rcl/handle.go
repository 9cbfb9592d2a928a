package rcl

import (
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/tiiuae/rclgo/pkg/rclgo"
)

// handles names the private field in which each of rclgo's entities keeps its pointer to the C struct of the same name.
var handles = map[reflect.Type]string{
	reflect.TypeFor[rclgo.Node]():         "rcl_node_t",
	reflect.TypeFor[rclgo.Publisher]():    "rcl_publisher_t",
	reflect.TypeFor[rclgo.Subscription](): "rcl_subscription_t",
}

// handleField finds that field, and makes sure of its type, since C would take any pointer.
func handleField(entity reflect.Type, name string) (reflect.StructField, error) {
	field, found := entity.FieldByName(name)
	if !found {
		return field, fmt.Errorf("%v has no field %s", entity, name)
	}
	tag := strings.TrimSuffix(name, "_t") + "_s"
	if field.Type.Kind() != reflect.Pointer || field.Type.Elem().Name() != "_Ctype_struct_"+tag {
		return field, fmt.Errorf("%v.%s is a %v, and no pointer to a struct %s", entity, name, field.Type, tag)
	}
	return field, nil
}

// handle reads the rcl pointer of an rclgo entity.
func handle(entity any) unsafe.Pointer {
	value := reflect.ValueOf(entity).Elem()
	field, err := handleField(value.Type(), handles[value.Type()])
	if err != nil {
		panic("built with another rclgo than go.mod names: " + err.Error())
	}
	return value.FieldByIndex(field.Index).UnsafePointer()
}
