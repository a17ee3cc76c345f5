"""wheelyard is a native program. This package only lets `python -m wheelyard` find it."""
