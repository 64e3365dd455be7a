//! Keeps editors and agents away from the gate and from the user's files. `docs/confinement.md` has the promises.
//!
//! [`Confinement`] works out once which paths are off limits. Each editor and agent is then started through
//! `tracemend confine`, whose arguments are a [`Launch`]. That process puts the limits on itself, and runs the program.

mod confinement;
mod history;
mod launch;
#[cfg(target_os = "linux")]
mod launcher;
mod needs;
mod off_limits;
mod search;

pub use self::confinement::{Confinement, Enclosure, Occupant};
pub use self::launch::{CANNOT_START, CANNOT_START_STATUS, Launch};
#[cfg(target_os = "linux")]
pub use self::launcher::launch;
pub use self::off_limits::{ConfinementRequest, Role};

#[cfg(not(target_os = "linux"))]
pub fn launch(_launch: &Launch) -> anyhow::Result<std::convert::Infallible> {
    anyhow::bail!("only Linux can confine a program")
}
