package ros

import (
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	"pss_control/internal/testkit/fixture"
	"pss_control/result"
)

type tree = map[string]any

// moveItParameters are the shipped configuration with the robot's joints, and the least else that move_group needs.
func moveItParameters(t *testing.T, learned string) string {
	summary, err := result.ReadSummary(learned)
	fixture.Check(t, err)
	model, err := os.ReadFile(filepath.Join(learned, "model.urdf"))
	fixture.Check(t, err)
	shipped, err := os.ReadFile(filepath.Join(fixture.Root(), "config/moveit/moveit_controllers.yaml"))
	fixture.Check(t, err)
	var values tree
	fixture.Check(t, yaml.Unmarshal(shipped, &values))
	values["moveit_simple_controller_manager"].(tree)["pss"].(tree)["joints"] = summary.Joints
	// A float64 of 3.0 would be written back as an integer, which ROS refuses.
	var verbatim map[string]yaml.Node
	fixture.Check(t, yaml.Unmarshal(shipped, &verbatim))
	values["trajectory_execution"] = new(verbatim["trajectory_execution"])

	group, limits := "", tree{}
	for _, joint := range summary.Joints {
		group += `<joint name="` + joint + `"/>`
		limits[joint] = tree{
			"has_velocity_limits": true, "max_velocity": 1.1, "has_acceleration_limits": true, "max_acceleration": 3.75,
		}
	}
	values["use_sim_time"] = true
	values["robot_description"] = string(model)
	values["robot_description_semantic"] = `<robot name="robot"><group name="arm">` + group + `</group></robot>`
	values["robot_description_planning"] = tree{"joint_limits": limits}
	values["planning_pipelines"], values["default_planning_pipeline"] = []string{"ompl"}, "ompl"
	values["ompl"] = tree{
		"planning_plugin":  "ompl_interface/OMPLPlanner",
		"request_adapters": "default_planner_request_adapters/AddTimeOptimalParameterization",
	}
	text, err := yaml.Marshal(tree{"/**": tree{"ros__parameters": values}})
	fixture.Check(t, err)
	return fixture.Write(t, "move_group.yaml", string(text))
}

// The names of the planner's parameters are those of Humble. PSS_GOALS is another number of goals.
func TestLaunchMoveItPlansAndExecutes(t *testing.T) {
	installed(t, "moveit_planners_ompl")
	installed(t, "moveit_simple_controller_manager")
	moveGroup := filepath.Join(installed(t, "moveit_ros_move_group"), "lib/moveit_ros_move_group/move_group")
	if os.Getenv("ROS_DISTRO") != "humble" {
		t.Skip("SKIPPED: configures the MoveIt of Humble alone")
	}
	robot := deployInLockstep(t)
	background(t, moveGroup, "--ros-args", "--params-file", moveItParameters(t, robot.result))
	runClient(t, "plans.py", cmp.Or(os.Getenv("PSS_GOALS"), "4"), "0.25")
}
