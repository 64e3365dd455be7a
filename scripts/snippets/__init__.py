"""The parts of `check-snippets`."""
