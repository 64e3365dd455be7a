//! Checks against SciPy, and by simulation.
