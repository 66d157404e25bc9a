//! A ServiceAccount that a participant acts as.

use std::str::FromStr;

use http::{HeaderName, HeaderValue};

use super::Request;

const IMPERSONATE_USER: HeaderName = HeaderName::from_static("impersonate-user");

#[derive(Clone, Debug)]
pub(crate) struct Account {
    pub namespace: String,
    user: HeaderValue,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not the NAMESPACE/NAME of a ServiceAccount")]
pub(crate) struct InvalidAccount(String);

impl FromStr for Account {
    type Err = InvalidAccount;

    fn from_str(text: &str) -> Result<Self, InvalidAccount> {
        let is_name = |name: &str| {
            let is_plain = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '-' | '.');
            !name.is_empty() && name.chars().all(is_plain)
        };
        let parts =
            text.split_once('/').filter(|(namespace, name)| is_name(namespace) && is_name(name));
        let account = parts.and_then(|(namespace, name)| {
            let user = format!("system:serviceaccount:{namespace}:{name}").try_into().ok()?;
            Some(Self { namespace: namespace.to_owned(), user })
        });
        account.ok_or_else(|| InvalidAccount(text.to_owned()))
    }
}

impl Account {
    /// Impersonates this account. Returns false if the request already impersonates someone.
    pub fn impersonate(&self, request: &mut Request) -> bool {
        request.headers_mut().insert(IMPERSONATE_USER, self.user.clone()).is_none()
    }
}
