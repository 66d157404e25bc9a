//! An expectation, ready to judge.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::Value;

use crate::{
    input::{InputError, Place, Source},
    scenario::{
        cel::Expression,
        expectation::{Details, EventPattern, Existence, Expected},
        manifest,
        reference::Reference,
        shapes::{At, TextOr},
        template::Scope,
    },
};

type Result<T> = std::result::Result<T, InputError>;

#[derive(Debug)]
pub(crate) struct Expectation {
    pub place: Place,
    pub object: Reference,
    /// `None` when only events are expected.
    pub existence: Option<Existence>,
    pub deleting: Option<bool>,
    pub finalizers: Option<Vec<String>>,
    pub matches: Option<Value>,
    pub cel: Option<Expression>,
    pub count: Option<usize>,
    /// In a benchmark, a set may have grown by this factor or not at all.
    pub scale: usize,
    pub events: Vec<EventPattern>,
    pub no_events: Vec<EventPattern>,
}

impl Expectation {
    pub(super) fn read_all(
        expect: &BTreeMap<String, At<Expected>>,
        source: &Arc<Source>,
        scope: &mut Scope,
    ) -> Result<Vec<Expectation>> {
        let mut expectations = Vec::new();
        for (object, expected) in expect {
            let place = source.at(expected.line);
            let expectation = Self::read(object, &expected.value, place.clone(), scope);
            expectations.push(expectation.map_err(|error| error.or_at(&place))?);
        }
        if expectations.is_empty() {
            return Err("`expect` needs at least one object".to_owned().into());
        }
        expectations.sort_by_key(|expectation| expectation.place.line);
        Ok(expectations)
    }

    fn read(
        object: &str,
        expected: &Expected,
        place: Place,
        scope: &mut Scope,
    ) -> Result<Expectation> {
        let bare = Expectation {
            place,
            object: scope.text(object)?.parse()?,
            existence: None,
            deleting: None,
            finalizers: None,
            matches: None,
            cel: None,
            count: None,
            scale: 1,
            events: Vec::new(),
            no_events: Vec::new(),
        };
        let Details { deleting, finalizers, matches, cel, count, events, no_events } =
            match expected {
                TextOr::Text(existence) => {
                    return Ok(Expectation { existence: Some(*existence), ..bare });
                }
                TextOr::Other(details) => details,
            };
        let inspects =
            deleting.is_some() || finalizers.is_some() || matches.is_some() || cel.is_some();
        if !inspects && count.is_none() && events.is_empty() && no_events.is_empty() {
            return Err("this expects nothing; write `present` if the object must exist"
                .to_owned()
                .into());
        }
        if matches.as_ref().is_some_and(|subset| subset.is_empty()) {
            return Err("an empty `matches` expects nothing".to_owned().into());
        }
        matches
            .as_ref()
            .and_then(|subset| subset.get("metadata"))
            .map(manifest::check_metadata_keys)
            .transpose()?;
        if inspects && *count == Some(0) {
            return Err("with `count: 0` there is no object to check the rest against"
                .to_owned()
                .into());
        }
        let finalizers =
            finalizers.as_ref().map(|names| names.iter().map(|name| scope.text(name)).collect());
        Ok(Expectation {
            existence: inspects.then_some(Existence::Present),
            deleting: *deleting,
            finalizers: Option::<std::result::Result<_, _>>::transpose(finalizers)?,
            matches: matches.as_ref().map(|subset| scope.object(subset)).transpose()?,
            cel: cel.as_ref().map(|cel| expression(cel, scope)).transpose()?,
            count: *count,
            events: event_patterns(events, scope)?,
            no_events: event_patterns(no_events, scope)?,
            ..bare
        })
    }
}

fn expression(template: &str, scope: &mut Scope) -> Result<Expression> {
    let text = scope.text(template)?;
    Ok(scope.compile(&text)?.check_variables(&["object"])?)
}

fn event_patterns(events: &[TextOr<EventPattern>], scope: &mut Scope) -> Result<Vec<EventPattern>> {
    let patterns = events.iter().map(|event| {
        let (reason, severity, message) = match event {
            TextOr::Text(reason) => (reason, None, None),
            TextOr::Other(event) => (&event.reason, event.severity, event.message.as_ref()),
        };
        let message = message.map(|message| scope.text(message)).transpose()?;
        Ok(EventPattern { reason: scope.text(reason)?, severity, message })
    });
    patterns.collect()
}
