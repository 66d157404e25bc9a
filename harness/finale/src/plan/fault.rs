//! A fault, ready to arm.

use std::{num::NonZeroU32, time::Duration};

use super::Plan;
use crate::{
    api::{
        catalog::Catalog,
        route::{Route, Verb},
    },
    plan::{BUILT_INS, Party},
    scenario::{
        fault::{Address, Effect, Side},
        reference::{Reference, Target},
        step as written,
        template::Scope,
    },
    util::spelling,
};

pub(crate) const STEPS: &str = "steps";
const DEFAULT_CODE: u16 = 500;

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
    pub fn resolve(&self, catalog: &Catalog) -> Result<Pattern<Target>, String> {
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
            && self.object.is_reached_by(route)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Fault<O = Reference> {
    pub effect: Effect,
    pub on: Pattern<O>,
    pub side: Side,
    pub until: Option<Pattern<O>>,
    /// How long a hold lasts, or a crashed controller stays down.
    pub span: Option<Duration>,
    pub code: u16,
    /// How many matches it strikes. `None` is all of them, until it is released.
    pub times: Option<u32>,
    pub name: Option<String>,
    /// By exploration.
    pub is_added: bool,
}

impl Fault {
    /// `participants` are the names of the controllers, then of the actors.
    pub fn read(
        (effect, on): (Effect, &Address),
        step: &written::Step,
        participants: &[String],
        scope: &mut Scope,
    ) -> Result<Self, String> {
        let mut on = pattern(on, participants, scope)?;
        let until = step.until.as_ref().map(|until| pattern(until, participants, scope));
        let name = step.name.as_ref().map(|name| scope.text(name)).transpose()?;
        let (key, side) = (effect.key(), step.when.unwrap_or_default());
        match (effect, on.verb) {
            (Effect::Lag | Effect::Drop | Effect::Expire, None) => on.verb = Some(Verb::See),
            (Effect::Replay, None) => on.verb = Some(Verb::List),
            (Effect::Hold, Some(Verb::See)) => return Err("to hold an event, use `lag`".into()),
            (Effect::Fail, Some(Verb::See)) => return Err("to end a watch, use `drop`".into()),
            (Effect::Hold | Effect::Fail | Effect::Crash, _) => {}
            (_, Some(_)) => return Err(format!("`{key}` takes no `verb`")),
        }
        if !matches!(on.by, Party::Participant(_)) && (effect != Effect::Hold || name.is_some()) {
            return Err(
                "the steps and the control plane take only a `hold`, and one with no `name`".into(),
            );
        }
        let has_reply = on.verb != Some(Verb::See) && !matches!(on.by, Party::BuiltIn(_));
        if side == Side::After && (!has_reply || on.verb == Some(Verb::Watch)) {
            return Err("`when: after` needs a request with a whole reply".into());
        }
        let code = step.code.unwrap_or(DEFAULT_CODE);
        match (side, code) {
            (Side::Before, 400..600) | (Side::After, 500..600) => {}
            (Side::After, 400..500) => {
                return Err(format!("a server answers {code} only if nothing took effect"));
            }
            _ => return Err(format!("{code} is not the HTTP code of an error")),
        }
        Ok(Self {
            effect,
            on,
            side,
            until: until.transpose()?,
            span: step.span.map(|span| span.0),
            code,
            times: step.times.map(NonZeroU32::get).or(name.is_none().then_some(1)),
            name,
            is_added: false,
        })
    }

    pub fn resolve(&self, catalog: &Catalog) -> Result<Fault<Target>, String> {
        let Self { effect, side, span, code, times, is_added, .. } = *self;
        let until = self.until.as_ref().map(|until| until.resolve(catalog)).transpose()?;
        let (on, name) = (self.on.resolve(catalog)?, self.name.clone());
        Ok(Fault { effect, on, side, until, span, code, times, name, is_added })
    }

    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        std::iter::once(&self.on).chain(&self.until)
    }
}

fn pattern(
    address: &Address,
    participants: &[String],
    scope: &mut Scope,
) -> Result<Pattern, String> {
    let by = party(&scope.text(&address.by)?, participants)?;
    let object: Reference = scope.text(&address.object)?.parse()?;
    if object.has_selector() {
        return Err("a request has no labels, so a fault takes no `where`".into());
    }
    if matches!(by, Party::BuiltIn(_)) && (address.verb.is_some() || address.subresource.is_some())
    {
        return Err(format!("a step of the {} has no `verb` or `subresource`", address.by));
    }
    let (verb, subresource) = (address.verb, address.subresource.clone());
    Ok(Pattern { by, verb, object, subresource, nth: address.nth.map_or(1, NonZeroU32::get) })
}

fn party(name: &str, participants: &[String]) -> Result<Party, String> {
    let participant = participants.iter().position(|known| known == name).map(Party::Participant);
    let built_in = || BUILT_INS.iter().position(|known| *known == name).map(Party::BuiltIn);
    participant.or_else(built_in).or((name == STEPS).then_some(Party::Steps)).ok_or_else(|| {
        let known = participants.iter().map(String::as_str).chain([STEPS]).chain(BUILT_INS);
        spelling::unknown("participant", name, &Vec::from_iter(known))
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
