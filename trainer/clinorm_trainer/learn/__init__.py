"""Each thing that training learns, from synonym classes to calibration."""
