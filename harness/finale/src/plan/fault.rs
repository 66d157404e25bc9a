//! A fault, ready to arm.

use std::{num::NonZeroU32, time::Duration};

use super::Plan;
use crate::{
    api::{
        catalog::Catalog,
        route::{Route, Verb},
    },
    input::InvalidInput,
    plan::{BUILT_INS, Party},
    scenario::{
        fault::{Address, Effect, Side},
        reference::{Reference, ReferenceError, Target},
        step as written,
        template::{Scope, TemplateError},
    },
    util::spelling,
};

pub(crate) const STEPS: &str = "steps";
const DEFAULT_CODE: u16 = 500;

#[derive(Debug, thiserror::Error)]
pub(crate) enum FaultError {
    #[error(transparent)]
    Template(#[from] TemplateError),
    #[error(transparent)]
    Reference(#[from] ReferenceError),
    #[error("{0}")]
    UnknownParty(String),
    #[error("a request has no labels, so a fault takes no `where`")]
    Selector,
    #[error("a step of the {0} has no `verb` or `subresource`")]
    BuiltInVerb(String),
    #[error("to hold an event, use `lag`")]
    HoldOnEvent,
    #[error("to end a watch, use `drop`")]
    FailOnEvent,
    #[error("`{0}` takes no `verb`")]
    Verb(&'static str),
    #[error("the steps and the control plane take only a `hold`, and one with no `name`")]
    NotAParticipant,
    #[error("`when: after` needs a request with a whole reply")]
    NoReply,
    #[error("a server answers {0} only if nothing took effect")]
    ClientErrorAfter(u16),
    #[error("{0} is not the HTTP code of an error")]
    Code(u16),
}

impl InvalidInput for FaultError {}

/// Matches requests and watch events. `O` is the object, as written or with its kind known.
#[derive(Clone, Debug)]
pub(crate) struct Pattern<O = Reference> {
    pub by: Party,
    pub verb: Option<Verb>,
    pub object: O,
    pub subresource: Option<String>,
    pub nth: u32,
}

impl Pattern {
    pub fn resolve(&self, catalog: &Catalog) -> Result<Pattern<Target>, ReferenceError> {
        let object = self.object.resolve_in(catalog)?;
        let Self { by, verb, nth, .. } = *self;
        Ok(Pattern { by, verb, object, subresource: self.subresource.clone(), nth })
    }
}

impl Pattern<Target> {
    pub fn matches(&self, by: Option<Party>, route: &Route) -> bool {
        by == Some(self.by)
            && self.verb.map_or(route.verb.writes(), |verb| verb == route.verb)
            && (self.subresource.is_none() || self.subresource == route.subresource)
            && self.object.matches_route(route)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Fault<O = Reference> {
    pub effect: Effect,
    pub on: Pattern<O>,
    pub side: Side,
    pub until: Option<Pattern<O>>,
    /// How long a hold lasts, or a crashed controller stays down.
    pub duration: Option<Duration>,
    pub code: u16,
    /// How many matches it applies to. `None` is all of them, until it is released.
    pub times: Option<u32>,
    pub name: Option<String>,
    /// Whether an exploration added it.
    pub is_added: bool,
}

impl Fault {
    /// `participants` are the names of the controllers, then of the actors.
    pub fn read(
        (effect, on): (Effect, &Address),
        step: &written::Step,
        participants: &[String],
        scope: &mut Scope,
    ) -> Result<Self, FaultError> {
        let mut on = pattern(on, participants, scope)?;
        let until = step.until.as_ref().map(|until| pattern(until, participants, scope));
        let name = step.name.as_ref().map(|name| scope.text(name)).transpose()?;
        let side = step.when.unwrap_or_default();
        match (effect, on.verb) {
            (Effect::Lag | Effect::Drop | Effect::Expire, None) => on.verb = Some(Verb::See),
            (Effect::Replay, None) => on.verb = Some(Verb::List),
            (Effect::Hold, Some(Verb::See)) => return Err(FaultError::HoldOnEvent),
            (Effect::Fail, Some(Verb::See)) => return Err(FaultError::FailOnEvent),
            (Effect::Hold | Effect::Fail | Effect::Crash, _) => {}
            (_, Some(_)) => return Err(FaultError::Verb(effect.key())),
        }
        if !matches!(on.by, Party::Participant(_)) && (effect != Effect::Hold || name.is_some()) {
            return Err(FaultError::NotAParticipant);
        }
        let has_reply = on.verb != Some(Verb::See) && !matches!(on.by, Party::BuiltIn(_));
        if side == Side::After && (!has_reply || on.verb == Some(Verb::Watch)) {
            return Err(FaultError::NoReply);
        }
        let code = step.code.unwrap_or(DEFAULT_CODE);
        match (side, code) {
            (Side::Before, 400..600) | (Side::After, 500..600) => {}
            (Side::After, 400..500) => return Err(FaultError::ClientErrorAfter(code)),
            _ => return Err(FaultError::Code(code)),
        }
        Ok(Self {
            effect,
            on,
            side,
            until: until.transpose()?,
            duration: step.span.map(|span| span.0),
            code,
            times: step.times.map(NonZeroU32::get).or(name.is_none().then_some(1)),
            name,
            is_added: false,
        })
    }

    pub fn resolve(&self, catalog: &Catalog) -> Result<Fault<Target>, ReferenceError> {
        let Self { effect, side, duration, code, times, is_added, .. } = *self;
        let until = self.until.as_ref().map(|until| until.resolve(catalog)).transpose()?;
        let (on, name) = (self.on.resolve(catalog)?, self.name.clone());
        Ok(Fault { effect, on, side, until, duration, code, times, name, is_added })
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        std::iter::once(&self.on).chain(&self.until)
    }
}

fn pattern(
    address: &Address,
    participants: &[String],
    scope: &mut Scope,
) -> Result<Pattern, FaultError> {
    let by = party(&scope.text(&address.by)?, participants)?;
    let object: Reference = scope.text(&address.object)?.parse()?;
    if object.has_selector() {
        return Err(FaultError::Selector);
    }
    if matches!(by, Party::BuiltIn(_)) && (address.verb.is_some() || address.subresource.is_some())
    {
        return Err(FaultError::BuiltInVerb(address.by.clone()));
    }
    let (verb, subresource) = (address.verb, address.subresource.clone());
    Ok(Pattern { by, verb, object, subresource, nth: address.nth.map_or(1, NonZeroU32::get) })
}

fn party(name: &str, participants: &[String]) -> Result<Party, FaultError> {
    let participant = participants.iter().position(|known| known == name).map(Party::Participant);
    let built_in = || BUILT_INS.iter().position(|known| *known == name).map(Party::BuiltIn);
    participant.or_else(built_in).or((name == STEPS).then_some(Party::Steps)).ok_or_else(|| {
        let known = participants.iter().map(String::as_str).chain([STEPS]).chain(BUILT_INS);
        FaultError::UnknownParty(spelling::unknown("participant", name, &Vec::from_iter(known)))
    })
}

impl Plan {
    /// How a fault's `by` names the party.
    pub fn name_of(&self, party: Party) -> &str {
        match party {
            Party::Steps => STEPS,
            Party::Participant(index) => &self.participants[index],
            Party::BuiltIn(index) => BUILT_INS[index],
        }
    }
}
