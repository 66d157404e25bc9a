//! How the command line was reached, so that a report can print the next command.

use std::{env, ffi::OsString, path::Path, sync::OnceLock};

const NAME: &str = "finale";

static PREFIX: OnceLock<Vec<String>> = OnceLock::new();

pub(crate) struct Invocation {
    /// What a user types before the subcommand.
    prefix: Vec<String>,
    /// How many of the process's arguments stand for that.
    skipped: usize,
}

impl Invocation {
    pub fn direct() -> Self {
        let program = env::args_os().next().unwrap_or_default();
        let is_ours = Path::new(&program).file_stem().is_none_or(|stem| stem == NAME);
        let program =
            if is_ours { NAME.to_owned() } else { program.to_string_lossy().into_owned() };
        Self { prefix: vec![program], skipped: 1 }
    }

    /// If a test target's first argument is `finale`. Alone, that is a filter for the tests.
    pub fn through_cargo_test() -> Option<Self> {
        let arguments = Vec::from_iter(env::args_os());
        let [program, first, _, ..] = &arguments[..] else { return None };
        let file = Path::new(program).file_stem()?.to_string_lossy();
        let target = file.rsplit_once('-').map_or(&*file, |(target, _hash)| target);
        let prefix = ["cargo", "test", "--test", target, "--", NAME].map(str::to_owned).into();
        (first == NAME).then_some(Self { prefix, skipped: 2 })
    }

    /// Returns the arguments to parse.
    pub(super) fn adopt(self) -> impl Iterator<Item = OsString> {
        let _ = PREFIX.set(self.prefix);
        std::iter::once(NAME.into()).chain(env::args_os().skip(self.skipped))
    }
}

/// A call of this command line, for a POSIX shell.
pub(super) fn shell_command(arguments: impl IntoIterator<Item = String>) -> String {
    let words = Vec::from_iter(PREFIX.get().into_iter().flatten().cloned().chain(arguments));
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
}
