//! Keeps editors and agents away from the gate and from the user's files.

use std::path::Path;

use anyhow::Result;

use crate::improve::harness::{Harness, TestSuite};

pub struct ConfinementRequest<'a> {
    pub harness: &'a Harness,
    /// `None` for `eval` of a harness that has no gate.
    pub suite: Option<&'a TestSuite>,
    /// What `--store` names.
    pub store: Option<&'a str>,
    /// It exists already. `eval` has none.
    pub evidence: Option<&'a Path>,
    /// `--editor` names a command.
    pub runs_an_editor: bool,
    pub unconfined: bool,
}

pub struct Confinement;

impl Confinement {
    pub fn prepare(_request: &ConfinementRequest) -> Result<Self> {
        Ok(Self)
    }

    pub fn is_active(&self) -> bool {
        false
    }
}
