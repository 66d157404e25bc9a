//! The kubeconfig that exists for as long as the server is up.

use std::{
    cell::Cell,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use tempfile::NamedTempFile;

use crate::{api::access::Access, error::Failure};

const MARK: &str = "# Written by finale serve, which removes it when it stops.\n";

pub(super) struct KubeconfigFile {
    path: PathBuf,
    published: Cell<Option<String>>,
}

impl KubeconfigFile {
    /// Removes an earlier server's file, so that a script can wait for the new one to appear. A
    /// file that Finale did not write is an error.
    pub fn claim(path: &Path) -> Result<Self, Failure> {
        let file = Self { path: path.to_owned(), published: Cell::default() };
        file.draft().map_err(|cause| file.error(cause))?;
        match fs::metadata(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Ok(found)
                if found.is_file()
                    && fs::read(path)
                        .is_ok_and(|text| text.is_empty() || text.starts_with(MARK.as_bytes())) =>
            {
                fs::remove_file(path).map_err(|cause| file.error(cause))?;
            }
            _ => {
                let message = format!(
                    "{} exists and finale serve did not write it; name a new file",
                    path.display()
                );
                return Err(Failure::input(message));
            }
        }
        Ok(file)
    }

    /// The file appears whole, and only its owner can ever read it.
    pub fn publish(&self, access: &Access) -> Result<(), Failure> {
        let text = MARK.to_owned()
            + &serde_saphyr::to_string(&access.kubeconfig("default"))
                .map_err(|cause| self.error(cause))?;
        let mut draft = self.draft().map_err(|cause| self.error(cause))?;
        draft.write_all(text.as_bytes()).map_err(|cause| self.error(cause))?;
        draft.persist_noclobber(&self.path).map_err(|cause| self.error(cause))?;
        self.published.set(Some(access.token.clone()));
        Ok(())
    }

    fn draft(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new("")).join("."))
    }

    fn error(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::input(format!("cannot write {}: {cause}", self.path.display()))
    }
}

impl Drop for KubeconfigFile {
    fn drop(&mut self) {
        // A later server may have taken the path over.
        let is_ours =
            |token: String| fs::read_to_string(&self.path).is_ok_and(|text| text.contains(&token));
        if self.published.take().is_some_and(is_ours) {
            let _ = fs::remove_file(&self.path);
        }
    }
}
