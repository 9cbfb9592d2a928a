package msgs

import (
	"embed"
	"path"
	"strings"
)

//go:generate go run ./internal/generate

//go:embed msg/*.msg
var files embed.FS

var nested = "\n" + strings.Repeat("=", 80) + "\nMSG: "

var standard = map[string]string{
	"sensor_msgs/msg/JointState": "std_msgs/Header header\nstring[] name\nfloat64[] position\nfloat64[] velocity\nfloat64[] effort" +
		nested + "std_msgs/Header\nbuiltin_interfaces/Time stamp\nstring frame_id" +
		nested + "builtin_interfaces/Time\nint32 sec\nuint32 nanosec\n",
	"std_msgs/msg/Float64MultiArray": "std_msgs/MultiArrayLayout layout\nfloat64[] data" +
		nested + "std_msgs/MultiArrayLayout\nstd_msgs/MultiArrayDimension[] dim\nuint32 data_offset" +
		nested + "std_msgs/MultiArrayDimension\nstring label\nuint32 size\nuint32 stride\n",
}

// Definition returns the ros2msg schema of a type that goes into bags, or "" for any other.
func Definition(typeName string) string {
	if strings.HasPrefix(typeName, "pss_control/msg/") {
		text, _ := files.ReadFile("msg/" + path.Base(typeName) + ".msg")
		return string(text)
	}
	return standard[typeName]
}
