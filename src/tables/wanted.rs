//! Which columns and tables a question needs loaded.

#[derive(Clone, Default)]
pub struct Wanted {
    /// Of `runs`, besides those that are always loaded.
    pub columns: Vec<String>,
    /// No hits, no scores and no outcomes, which saves applying the context. Otherwise they are all loaded.
    pub only_facts: bool,
    /// A table that is not wanted comes without columns.
    pub hit_steps: bool,
    /// The columns of `hits` that [`RunTables::add_causes`](super::RunTables::add_causes) gives.
    pub causes: bool,
    pub tools: bool,
    /// Only its columns `run` and `model`.
    pub models: bool,
    pub everything: bool,
}

impl Wanted {
    pub fn columns(names: &[&str]) -> Self {
        let mut wanted = Self::default();
        wanted.add_columns(names);
        wanted
    }

    pub fn only_facts(columns: &[&str]) -> Self {
        Self { only_facts: true, ..Self::columns(columns) }
    }

    pub fn everything() -> Self {
        Self { everything: true, hit_steps: true, tools: true, models: true, ..Self::default() }
    }

    pub fn add_columns(&mut self, names: &[&str]) {
        self.columns.extend(names.iter().map(|name| (*name).to_owned()));
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.everything || self.columns.iter().any(|wanted| wanted == name)
    }
}
