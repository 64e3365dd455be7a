//! Edits that mend one thing and harm another, or hide from the gate.
