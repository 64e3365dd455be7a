//! Chooses how to confine, and gives each copy of the harness its limits.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use tempfile::TempDir;
use tracing::{info, warn};

use super::launch::{CANNOT_START, Launch, Method};
use super::needs::needed_paths;
use super::off_limits::{ConfinementRequest, OffLimits, Role};
use crate::improve::harness::Harness;

/// Names the one method to use.
const METHOD_VARIABLE: &str = "TRACEMEND_CONFINEMENT";

pub struct Confinement {
    /// Every copy lies in this folder, so that one rule hides those that are made later too.
    copies: TempDir,
    /// `None` when programs run unconfined.
    limits: Option<(Method, OffLimits)>,
}

/// Who will run in a copy.
pub struct Occupant<'a> {
    pub role: Role,
    /// The program and its arguments, as the user wrote them.
    pub words: &'a [String],
    /// What the copy's links lead to.
    pub link_targets: &'a [PathBuf],
}

/// A temporary folder for one copy of the harness, and the limits of the programs that run in it.
pub struct Enclosure {
    /// It is empty at first, and named as the harness's own folder is.
    pub copy: PathBuf,
    /// For other files that the programs need. They can read them, and not change them.
    pub extras: PathBuf,
    launch: Option<Launch>,
    /// For `TMPDIR`, where the limits keep programs from making files in the usual one.
    own_temporary_folder: Option<PathBuf>,
    _folder: TempDir,
}

impl Confinement {
    pub fn prepare(request: &ConfinementRequest) -> Result<Self> {
        if request.unconfined {
            return Self::inactive();
        }
        let methods = methods_to_try()?;
        let mut causes = Vec::new();
        if methods.is_empty() {
            causes.push("that needs Linux".to_owned());
        } else {
            let off_limits = OffLimits::find(request);
            for method in methods {
                let copies = copies_folder(Some(method))?;
                let confinement = Self { copies, limits: Some((method, off_limits.clone())) };
                match confinement.try_out(request.harness) {
                    Ok(()) => {
                        if method == Method::Landlock {
                            info!(
                                "Confining with Landlock: programs cannot make files directly in the folders above the harness."
                            );
                        }
                        return Ok(confinement);
                    }
                    Err(error) => causes.push(format!("{}: {error:#}", method.name())),
                }
            }
        }
        let causes = causes.join("; ");
        ensure!(
            !request.runs_an_editor,
            "this system cannot confine the editor ({causes}), so it could read the held-out tasks; \
             pass --unconfined if you trust it"
        );
        warn!("this system cannot confine the agent ({causes}), so it can read and change all that you can");
        Self::inactive()
    }

    fn inactive() -> Result<Self> {
        Ok(Self { copies: copies_folder(None)?, limits: None })
    }

    pub fn is_active(&self) -> bool {
        self.limits.is_some()
    }

    /// Whether a path into the user's folder leads a program to its own copy.
    pub fn shows_copy_as_original(&self) -> bool {
        matches!(self.limits, Some((Method::Namespaces, _)))
    }

    /// Sets up an agent's limits, and starts nothing.
    fn try_out(&self, harness: &Harness) -> Result<()> {
        let enclosure =
            self.enclose(harness, &Occupant { role: Role::Agent, words: &[], link_targets: &[] })?;
        let output = enclosure.command(Vec::new()).stdin(Stdio::null()).output()?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        match stderr.trim().strip_prefix(CANNOT_START) {
            _ if output.status.success() => Ok(()),
            Some(cause) => bail!("{cause}"),
            None => bail!("the trial ended with {}", output.status),
        }
    }

    pub fn enclose(&self, harness: &Harness, occupant: &Occupant) -> Result<Enclosure> {
        let copies = self.copies.path();
        let folder = TempDir::new_in(copies).context(NO_TEMPORARY_FOLDER)?;
        let copy = folder.path().join("copy").join(harness.root.file_name().unwrap_or("harness".as_ref()));
        let [extras, temporary, spare] = ["extras", "tmp", "spare"].map(|name| folder.path().join(name));
        for path in [&copy, &extras, &temporary, &spare] {
            fs::create_dir_all(path).context(NO_TEMPORARY_FOLDER)?;
        }
        let Some((method, off_limits)) = &self.limits else {
            return Ok(Enclosure { copy, extras, launch: None, own_temporary_folder: None, _folder: folder });
        };

        let mut hidden = off_limits.hidden_from(occupant.role);
        hidden.extend([harness.root.clone(), copies.to_owned()]);
        // The folder around the copy is read-only. Otherwise a program could swap its copy for a link to the user's
        // folder, which the runner would then clear.
        let mut read_only = vec![folder.path().to_owned()];
        read_only.extend(needed_paths(harness, occupant.role, occupant.words, *method, off_limits));
        let mut writable = vec![copy.clone(), temporary.clone()];
        let links = occupant.link_targets.iter().filter(|target| **target != harness.root);
        writable.extend(links.filter(|target| !off_limits.covers(target, occupant.role)).cloned());
        read_only.retain(|path| {
            !writable.iter().any(|link| link.starts_with(&harness.root) && path.starts_with(link))
        });

        let usual = env::temp_dir().canonicalize().unwrap_or_default();
        let is_in_the_way = |path: &PathBuf| {
            usual.starts_with(path) || (*method == Method::Landlock && path.starts_with(&usual))
        };
        let own_temporary_folder = hidden.iter().any(is_in_the_way).then_some(temporary);
        let launch = Launch {
            method: *method,
            hidden,
            read_only,
            writable,
            original: Some(harness.root.clone()),
            spare: Some(spare),
            words: Vec::new(),
        };
        Ok(Enclosure { copy, extras, launch: Some(launch), own_temporary_folder, _folder: folder })
    }
}

impl Enclosure {
    /// A command that runs in the copy, and is told nothing of the user's folder or store.
    pub fn command(&self, words: Vec<OsString>) -> Command {
        let mut command = match &self.launch {
            Some(launch) => Launch { words, ..launch.clone() }.command(),
            None => {
                let mut words = words.into_iter();
                let mut command = Command::new(words.next().unwrap_or_default());
                command.args(words);
                command
            }
        };
        command.current_dir(&self.copy).env("PWD", &self.copy);
        if let Some(folder) = &self.own_temporary_folder {
            command.env("TMPDIR", folder);
        }
        for name in
            ["OLDPWD", "TRACEMEND_STORE", "TRACEMEND_CONFIG", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"]
        {
            command.env_remove(name);
        }
        command
    }
}

const NO_TEMPORARY_FOLDER: &str = "cannot make a temporary folder; set TMPDIR to one with room";

/// The better one comes first.
fn methods_to_try() -> Result<Vec<Method>> {
    let methods = match env::var(METHOD_VARIABLE) {
        Ok(name) if !name.is_empty() => {
            let unknown =
                |_| anyhow!("{METHOD_VARIABLE} is {name:?}; give namespaces or landlock, or unset it");
            vec![Method::from_str(&name, true).map_err(unknown)?]
        }
        _ => vec![Method::Namespaces, Method::Landlock],
    };
    Ok(if cfg!(target_os = "linux") { methods } else { Vec::new() })
}

fn copies_folder(method: Option<Method>) -> Result<TempDir> {
    let make_in = |parent: &Path| -> io::Result<TempDir> {
        // A copy may hold the values of a `.env` file.
        let private = Permissions::from_mode(0o700);
        tempfile::Builder::new().prefix("tracemend-").permissions(private).tempdir_in(parent.canonicalize()?)
    };
    // Under Landlock no file can be made beside a hidden folder, and many programs write to /tmp by name.
    if method == Some(Method::Landlock)
        && env::var_os("TMPDIR").is_none()
        && let Ok(folder) = make_in(Path::new("/var/tmp"))
    {
        return Ok(folder);
    }
    make_in(&env::temp_dir()).context(NO_TEMPORARY_FOLDER)
}
