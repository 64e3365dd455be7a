//! What takes root to set up: other users, and a small disk to fill.

mod full_disk;
mod users;
