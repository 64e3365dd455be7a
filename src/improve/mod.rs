//! Editors, the task runner, the gate and its evidence.
