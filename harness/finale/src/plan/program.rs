//! A program to run as a controller.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    io,
    path::{Path, PathBuf},
};

use crate::{input::InvalidInput, scenario::controller::ControllerEntry};

#[derive(Debug)]
pub(crate) struct Program {
    /// A bare name is looked for on `PATH`.
    pub path: PathBuf,
    pub arguments: Vec<Template>,
    pub env: Vec<(String, Template)>,
    pub folder: PathBuf,
    /// The default namespace of its kubeconfig.
    pub namespace: String,
}

/// Text with placeholders, such as `${port.metrics}`, that are filled in when the program starts.
#[derive(Debug)]
pub(crate) struct Template(Vec<Part>);

#[derive(Debug)]
enum Part {
    Text(String),
    Port(String),
    Kubeconfig,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum ProgramError {
    #[error("`command` needs a program")]
    NoProgram,
    #[error("Finale sets KUBECONFIG itself, to a file that leads to the backend")]
    SetsKubeconfig,
    #[error("`{0}` cannot be the name of an environment variable")]
    VariableName(String),
    #[error("`workingDir`: {0}")]
    WorkingDir(#[source] io::Error),
    #[error(
        "`{0}` can only have `${{port.NAME}}` and `${{kubeconfig}}`; write `$${{` for a literal `${{`"
    )]
    Placeholder(String),
}

impl InvalidInput for ProgramError {}

impl Program {
    pub(super) fn read(
        command: &[String],
        entry: &ControllerEntry,
        scenario_folder: &Path,
        namespace: &str,
    ) -> Result<Self, ProgramError> {
        let Some((program, arguments)) = command.split_first().filter(|(it, _)| !it.is_empty())
        else {
            return Err(ProgramError::NoProgram);
        };
        if entry.env.contains_key("KUBECONFIG") {
            return Err(ProgramError::SetsKubeconfig);
        }
        if let Some(name) = entry.env.keys().find(|name| name.is_empty() || name.contains('=')) {
            return Err(ProgramError::VariableName(name.clone()));
        }
        let folder = scenario_folder.join(entry.working_dir.as_deref().unwrap_or(Path::new(".")));
        let folder = std::path::absolute(folder).map_err(ProgramError::WorkingDir)?;
        let has_folder = program.contains(std::path::is_separator);
        let env = entry.env.iter().map(|(name, value)| Ok((name.clone(), Template::read(value)?)));
        Ok(Self {
            path: if has_folder {
                folder.join(program).components().collect()
            } else {
                program.into()
            },
            arguments: arguments
                .iter()
                .map(|text| Template::read(text))
                .collect::<Result<_, _>>()?,
            env: env.collect::<Result<_, ProgramError>>()?,
            folder,
            namespace: namespace.to_owned(),
        })
    }

    /// The names of the ports that it asks for.
    pub fn ports(&self) -> impl Iterator<Item = &String> {
        let words = self.arguments.iter().chain(self.env.iter().map(|(_, value)| value));
        words.flat_map(|word| &word.0).filter_map(|part| match part {
            Part::Port(name) => Some(name),
            _ => None,
        })
    }
}

impl Template {
    fn read(template: &str) -> Result<Self, ProgramError> {
        let (mut parts, mut rest) = (Vec::new(), template);
        while let Some((before, after)) = rest.split_once("${") {
            parts.push(Part::Text(before.to_owned()));
            let placeholder = after
                .split_once('}')
                .map(|(placeholder, after)| (placeholder.split_once('.'), placeholder, after));
            let (part, after) = match placeholder {
                _ if before.ends_with('$') => (Part::Text("{".to_owned()), after),
                Some((_, "kubeconfig", after)) => (Part::Kubeconfig, after),
                Some((Some(("port", name)), _, after)) if !name.is_empty() => {
                    (Part::Port(name.to_owned()), after)
                }
                _ => {
                    return Err(ProgramError::Placeholder(template.to_owned()));
                }
            };
            parts.push(part);
            rest = after;
        }
        parts.push(Part::Text(rest.to_owned()));
        Ok(Self(parts))
    }

    /// `ports` has every name of [`Program::ports`].
    pub fn fill(&self, ports: &BTreeMap<String, u16>, kubeconfig: &Path) -> OsString {
        let fill = |part: &Part| match part {
            Part::Text(text) => OsString::from(text),
            Part::Port(name) => ports[name].to_string().into(),
            Part::Kubeconfig => kubeconfig.into(),
        };
        self.0.iter().map(fill).collect()
    }
}
