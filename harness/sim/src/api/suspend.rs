//! Suspends a request that needs a webhook's answer.

use bytes::Bytes;
use finale_api::json::Json;
use finale_api::query::Query;
use serde_json::{Value, json};

use super::rbac::Account;
use crate::callout::{Callout, Progress, Question};
use crate::registry::Server;

impl Server {
    /// Completes the review in `question` with what only the HTTP request knows.
    pub(super) fn suspend(
        &mut self,
        request: http::Request<Bytes>,
        progress: Progress,
        question: Question,
    ) -> Callout {
        // A counter, since a draw from the seed would change the uid of every later object.
        self.callouts += 1;
        let uid = format!("00000000-0000-4000-8000-{:012x}", self.callouts);
        let mut body: Value = serde_json::from_str(&question.review)
            .expect("admission refuses an object that is nested too deeply to parse");
        let review = &mut body["request"];
        review["uid"] = uid.as_str().into();
        review["userInfo"] = match Account::impersonated(request.headers()) {
            Ok(Some(account)) => account.user_info(),
            _ => json!({"username": "admin", "groups": ["system:masters", "system:authenticated"]}),
        };
        if progress.deleting.is_some() {
            // A real server names no object in the reviews of a deletecollection.
            review.unset("name");
        }
        if review["operation"] != "DELETE" {
            let query = Query::of(request.uri());
            for option in ["fieldManager", "fieldValidation"] {
                if !query.text(option).is_empty() {
                    review["options"][option] = query.text(option).into();
                }
            }
        }
        Callout {
            webhook: question.webhook.clone(),
            endpoint: question.endpoint.clone(),
            timeout: question.timeout,
            body: body.to_string().into(),
            uid,
            question,
            request,
            progress,
        }
    }
}
