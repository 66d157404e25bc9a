//! RBAC, for a caller who impersonates a ServiceAccount. Anyone else is an administrator.

use finale_api::json::Json;
use finale_api::kinds::RBAC;
use finale_api::route::{ResourcePath, Verb};
use http::HeaderMap;
use serde_json::{Value, json};

use super::Request;
use crate::registry::Server;
use crate::status::{self, Result, Status};
use crate::store::{Key, Object, Span};

const USER: &str = "impersonate-user";

#[derive(Clone, Copy)]
pub struct Account<'a> {
    user: &'a str,
    namespace: &'a str,
    name: &'a str,
}

impl<'a> Account<'a> {
    pub fn impersonated(headers: &'a HeaderMap) -> Result<Option<Self>> {
        let mut given =
            headers.iter().filter(|(name, _)| name.as_str().starts_with("impersonate-"));
        let Some((header, user)) = given.next() else { return Ok(None) };
        let user = user.to_str().unwrap_or_default();
        match user.split(':').collect::<Vec<_>>()[..] {
            ["system", "serviceaccount", namespace, name]
                if header == USER && given.next().is_none() =>
            {
                Ok(Some(Self { user, namespace, name }))
            }
            _ => Err(Status::unmodelled("impersonation of anyone but a ServiceAccount")),
        }
    }

    /// The account as a webhook sees it.
    pub fn user_info(&self) -> Value {
        let own = format!("system:serviceaccounts:{}", self.namespace);
        json!({"username": self.user, "groups": ["system:serviceaccounts", own, "system:authenticated"]})
    }

    fn is(&self, subject: &Value, binding_namespace: &str) -> bool {
        let name = subject["name"].text();
        match subject["kind"].text() {
            "ServiceAccount" => {
                let namespace = Some(subject["namespace"].text()).filter(|it| !it.is_empty());
                (namespace.unwrap_or(binding_namespace), name) == (self.namespace, self.name)
            }
            "User" => name == self.user,
            _ => {
                matches!(name, "system:authenticated" | "system:serviceaccounts")
                    || name.strip_prefix("system:serviceaccounts:") == Some(self.namespace)
            }
        }
    }
}

#[derive(Clone, Copy)]
struct Action<'a> {
    verb: &'a str,
    target: ResourcePath<'a>,
}

impl Action<'_> {
    fn resource(&self) -> String {
        let ResourcePath { plural, subresource, .. } = self.target;
        subresource.map_or(plural.to_owned(), |name| format!("{plural}/{name}"))
    }

    fn is_allowed_by(&self, rule: &Value) -> bool {
        let lists =
            |field: &str, wanted: &str| rule[field].texts().any(|it| it == "*" || it == wanted);
        let of_any = self.target.subresource.map(|name| format!("*/{name}"));
        let names = &rule["resourceNames"];
        lists("verbs", self.verb)
            && lists("apiGroups", self.target.group)
            && (lists("resources", &self.resource())
                || of_any.is_some_and(|any| lists("resources", &any)))
            && (names.items().is_empty() || names.texts().any(|name| name == self.target.name))
    }

    /// `missing` names the roles that are bound but do not exist.
    fn forbidden(&self, account: Account, missing: Vec<String>) -> Status {
        let (Self { verb, target }, resource) = (self, self.resource());
        let group = target.group;
        let mut subject = status::qualified(target.plural, group);
        if !target.name.is_empty() {
            subject += &format!(" {:?}", target.name);
        }
        let scope = match target.namespace {
            "" => "at the cluster scope".to_owned(),
            namespace => format!("in the namespace {namespace:?}"),
        };
        let cause = match missing.is_empty() {
            true => String::new(),
            false => format!(": RBAC: {}", status::aggregate(missing)),
        };
        let message = format!(
            "{subject} is forbidden: User {:?} cannot {verb} resource {resource:?} in API group \
             {group:?} {scope}{cause}",
            account.user
        );
        Status::new(403, "Forbidden", message).with_details(status::details(
            group,
            target.plural,
            target.name,
        ))
    }
}

impl Server {
    /// Discovery and health checks are open to every account.
    pub(super) fn authorize(
        &self,
        request: &Request,
        account: Account,
        path: &[&str],
    ) -> Result<()> {
        let Some(mut target) = ResourcePath::parse(path) else { return Ok(()) };
        let ResourcePath { group, version, .. } = target;
        let resource = self.catalog.find(group, version, target.plural);
        let key = Key::new(target.namespace, target.name);
        if group.is_empty() && target.plural == "namespaces" {
            target.namespace = target.name;
        }
        let verb = Verb::of(request.method, !target.name.is_empty(), &request.query);
        let verb = &*verb.map(|verb| verb.to_string()).unwrap_or_default();
        if matches!(verb, "list" | "watch") {
            target.name = selected_name(request.query.text("fieldSelector"));
        }
        let action = Action { verb, target };
        self.permit(account, action)?;

        let creates = resource.is_some_and(|resource| {
            let may = request.content_type == "application/apply-patch+yaml"
                || (verb == "update" && resource.traits.create_on_update);
            may && target.subresource.is_none()
                && self.store.get(resource.collection, &key).is_none()
        });
        if creates {
            self.permit(account, Action { verb: "create", ..action })?;
        }
        if group == RBAC && matches!(verb, "create" | "update" | "patch") {
            // The check against privilege escalation is not modelled. Full access to RBAC skips it.
            let target = ResourcePath { plural: "*", name: "", ..target };
            self.permit(account, Action { verb: "*", target }).map_err(|_| {
                Status::unmodelled("a ServiceAccount's writes to roles and bindings")
            })?;
        }
        Ok(())
    }

    fn permit(&self, account: Account, action: Action) -> Result<()> {
        let (mut missing, mut built_in) = (Vec::new(), None);
        for binding in self.bindings(action.target.namespace) {
            let (namespace, binding) = (binding.key.namespace(), binding.value());
            if !binding["subjects"].items().iter().any(|subject| account.is(subject, namespace)) {
                continue;
            }
            let (kind, name) =
                (binding["roleRef"]["kind"].text(), binding["roleRef"]["name"].text());
            let role = match kind {
                "Role" => self.find(RBAC, "roles", namespace, name),
                _ => self.find(RBAC, "clusterroles", "", name),
            };
            match role.map(Object::value) {
                Some(role) if role["rules"].items().iter().any(|it| action.is_allowed_by(it)) => {
                    return Ok(());
                }
                Some(_) => {}
                None if (kind, name) == ("ClusterRole", "cluster-admin") => return Ok(()),
                None if is_built_in(kind, name) => built_in = Some(format!("{kind} {name}")),
                None => missing.push(format!("{}.{RBAC} {name:?} not found", kind.to_lowercase())),
            }
        }
        if let Some(role) = built_in {
            return Err(Status::unmodelled(format_args!("the built-in {role}")));
        }
        if account.namespace == "kube-system"
            && self.find("", "serviceaccounts", account.namespace, account.name).is_none()
        {
            return Err(Status::unmodelled("the built-in ServiceAccounts of kube-system"));
        }
        Err(action.forbidden(account, missing))
    }

    fn bindings(&self, namespace: &str) -> impl Iterator<Item = &Object> {
        let scopes = [("clusterrolebindings", true), ("rolebindings", !namespace.is_empty())];
        let found = scopes.into_iter().filter(|(_, applies)| *applies).filter_map(|(plural, _)| {
            let resource = self.catalog.find(RBAC, "v1", plural)?;
            let span = Span::namespace(if resource.namespaced { namespace } else { "" });
            Some(self.store.scan(resource.collection, span))
        });
        found.flatten().map(|binding| &**binding)
    }

    fn find(&self, group: &str, plural: &str, namespace: &str, name: &str) -> Option<&Object> {
        let collection = self.catalog.find(group, "v1", plural)?.collection;
        self.store.get(collection, &Key::new(namespace, name)).map(|object| &**object)
    }
}

/// A list of one name counts as a request for that name.
fn selected_name(field_selector: &str) -> &str {
    let mut names =
        field_selector.split(',').filter_map(|term| term.strip_prefix("metadata.name="));
    names.next().unwrap_or_default().trim_start_matches('=')
}

fn is_built_in(kind: &str, name: &str) -> bool {
    name.starts_with("system:")
        || matches!(
            (kind, name),
            ("ClusterRole", "admin" | "edit" | "view")
                | ("Role", "extension-apiserver-authentication-reader")
        )
}
