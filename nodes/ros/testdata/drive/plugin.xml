<library path="pss_test_drive">
  <class name="pss_test_drive/Drive" type="Drive" base_class_type="hardware_interface::SystemInterface"/>
</library>
