<library path="pss_effort_controller">
  <class name="pss_control/EffortController" type="pss_control::EffortController" base_class_type="controller_interface::ControllerInterface">
    <description>Forwards efforts, and falls back to the safe command when they end or the manager does.</description>
  </class>
</library>
