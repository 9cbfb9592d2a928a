package rcl

/*
#include <stdlib.h>
#include "shim.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/tiiuae/rclgo/pkg/rclgo/types"
)

// Bytes is a message of any type as CDR, in the form that rclgo passes to and from a service.
type Bytes struct {
	Data []byte
	Err  error // why the last conversion to or from the C struct failed
	kind *messageType
}

// CloneMsg implements types.Message.
func (b *Bytes) CloneMsg() types.Message { return &Bytes{slices.Clone(b.Data), b.Err, b.kind} }

// SetDefaults implements types.Message.
func (b *Bytes) SetDefaults() { b.Data, b.Err = nil, nil }

// GetTypeSupport implements types.Message.
func (b *Bytes) GetTypeSupport() types.MessageTypeSupport { return b.kind }

// messageType converts between Bytes and the generated C struct, through the middleware's own CDR.
type messageType struct{ c C.pss_type }

func (t *messageType) New() types.Message             { return &Bytes{kind: t} }
func (t *messageType) PrepareMemory() unsafe.Pointer  { return C.pss_call(t.c.create) }
func (t *messageType) ReleaseMemory(p unsafe.Pointer) { C.pss_destroy(t.c, p) }
func (t *messageType) TypeSupport() unsafe.Pointer    { return unsafe.Pointer(t.c.support) }

func (t *messageType) AsCStruct(dst unsafe.Pointer, src types.Message) {
	b := src.(*Bytes)
	b.Err = failure(C.pss_deserialize(t.c, (*C.uint8_t)(unsafe.SliceData(b.Data)), C.size_t(len(b.Data)), dst))
}

func (t *messageType) AsGoStruct(dst types.Message, src unsafe.Pointer) {
	var serialized C.rcl_serialized_message_t
	b := dst.(*Bytes)
	b.Err = failure(C.pss_serialize(t.c, src, &serialized))
	b.Data = slices.Clone(bytesOf(&serialized))
	C.free(unsafe.Pointer(serialized.buffer))
}

type serviceType struct {
	request, response types.MessageTypeSupport
	support           unsafe.Pointer
}

func (t *serviceType) Request() types.MessageTypeSupport  { return t.request }
func (t *serviceType) Response() types.MessageTypeSupport { return t.response }
func (t *serviceType) TypeSupport() unsafe.Pointer        { return t.support }

// symbol finds what a rosidl generator made for a type; %s in the pattern is the type's C name.
func symbol(typeName, generator, pattern string) (found unsafe.Pointer, err error) {
	pkg, _, _ := strings.Cut(typeName, "/")
	library := C.CString("lib" + pkg + "__rosidl_" + generator + "_c.so")
	defer C.free(unsafe.Pointer(library))
	name := C.CString(fmt.Sprintf(pattern, strings.ReplaceAll(typeName, "/", "__")))
	defer C.free(unsafe.Pointer(name))
	if err := failure(C.pss_symbol(library, name, &found)); err != nil {
		return nil, fmt.Errorf("cannot load the type %s; source the workspace that has it: %w", typeName, err)
	}
	return found, nil
}

// MessageType loads a type such as "std_msgs/msg/String". rclgo's loader takes
// no service messages, and reports success for a name that does not exist.
func MessageType(name string) (types.MessageTypeSupport, error) {
	get, err := symbol(name, "typesupport", "rosidl_typesupport_c__get_message_type_support_handle__%s")
	if err != nil {
		return nil, err
	}
	create, createErr := symbol(name, "generator", "%s__create")
	destroy, destroyErr := symbol(name, "generator", "%s__destroy")
	support := (*C.rosidl_message_type_support_t)(C.pss_call(get))
	return &messageType{C.pss_type{support: support, create: create, destroy: destroy}}, errors.Join(createErr, destroyErr)
}

// ServiceType loads a type such as "std_srvs/srv/Trigger". Its requests and responses are *Bytes.
func ServiceType(name string) (types.ServiceTypeSupport, error) {
	get, err := symbol(name, "typesupport", "rosidl_typesupport_c__get_service_type_support_handle__%s")
	if err != nil {
		return nil, err
	}
	request, requestErr := MessageType(name + "_Request")
	response, responseErr := MessageType(name + "_Response")
	return &serviceType{request, response, C.pss_call(get)}, errors.Join(requestErr, responseErr)
}
