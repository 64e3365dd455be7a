"""The parts of `check-scale`."""
