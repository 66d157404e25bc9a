//! Draws a picture as a table: time runs down, participants and objects go across.

use std::collections::BTreeSet;

use maud::{Markup, html};

use crate::report::{Frame, ObjectState, Picture, RowKind, inert, plural, seconds};

/// As many as the style sheet has.
const COLOURS: usize = 6;

pub(super) fn render(picture: &Picture) -> Markup {
    let Picture { lanes, objects, frames, omitted_rows, omitted_objects } = picture;
    let everywhere = finalizers(frames.iter().flat_map(|frame| &frame.states));
    let tracks = Vec::from_iter((0..objects.len()).map(|index| Track {
        own: finalizers(frames.iter().map(|frame| &frame.states[index])),
        everywhere: &everywhere,
    }));
    let mut impaired = vec![false; lanes.len()];
    let rows = frames.iter().enumerate().map(|(position, frame)| {
        let earlier = position.checked_sub(1).map(|position| &frames[position]);
        let is_impaired = &mut impaired[frame.lane];
        *is_impaired = frame.kind == RowKind::Fault { lasts: true } || (*is_impaired && frame.kind != RowKind::Recovery);
        html! {
            tr {
                td.time { (seconds(frame.at)) }
                @for (lane, is_impaired) in impaired.iter().enumerate() {
                    td.lane.impaired[*is_impaired] { @if lane == frame.lane { (card(frame, &everywhere)) } }
                }
                @for (index, track) in tracks.iter().enumerate() {
                    @let before = earlier.and_then(|it| it.states[index].as_ref());
                    (track.cell(before, frame.states[index].as_ref()))
                }
            }
        }
    });
    html! {
        div.chart {
            table {
                thead { tr {
                    th {}
                    @for lane in lanes { th.lane { (inert(lane)) } }
                    @for object in objects {
                        th.object.culprit[object.is_culprit] { (breakable(&object.label)) }
                    }
                } }
                tbody { @for row in rows { (row) } }
            }
        }
        p.legend {
            span { i.present {} "present" }
            span { i.deleting {} "deleting" }
            @for (index, name) in everywhere.iter().enumerate() {
                span { i class={ "f" (index % COLOURS) } {} (inert(name)) }
            }
            @if frames.iter().any(|frame| frame.kind == RowKind::Fault { lasts: true }) {
                span { i.impaired {} "held, behind or down" }
            }
            @if omitted_rows + omitted_objects > 0 {
                span { "Not shown: " (plural(*omitted_rows as u64, "event")) ", " (plural(*omitted_objects as u64, "object")) }
            }
        }
    }
}

fn finalizers<'a>(states: impl Iterator<Item = &'a Option<ObjectState>>) -> Vec<&'a String> {
    Vec::from_iter(BTreeSet::from_iter(states.flatten().flat_map(|state| &state.finalizers)))
}

/// A finalizer's name without its domain, unless another would then have the same.
fn short<'a>(name: &'a str, everywhere: &[&'a String]) -> &'a str {
    let end = |name: &'a str| name.split_once('/').map_or(name, |(_, end)| end);
    let is_unique = everywhere.iter().filter(|other| end(other) == end(name)).count() == 1;
    if is_unique { end(name) } else { name }
}

fn card(
    Frame { what, kind, line, is_last_of_culprit, .. }: &Frame,
    everywhere: &[&String],
) -> Markup {
    let text = everywhere
        .iter()
        .fold(what.clone(), |text, name| text.replace(*name, short(name, everywhere)));
    let title = line.map_or(what.clone(), |line| format!("line {line}: {what}"));
    let class = match kind {
        RowKind::Read => "read",
        RowKind::Write => "write",
        RowKind::Refused => "refusal",
        RowKind::Fault { .. } => "fault",
        RowKind::Recovery => "recovery",
    };
    let mark = if *is_last_of_culprit { " last" } else { "" };
    html! { div class={ "card " (class) (mark) } title=(inert(&title)) { (breakable(&text)) } }
}

/// Lets a long name wrap at its slashes.
fn breakable(text: &str) -> Markup {
    html! { @for part in inert(text).split_inclusive('/') { (part) wbr; } }
}

/// One object's column.
struct Track<'a> {
    own: Vec<&'a String>,
    everywhere: &'a [&'a String],
}

impl Track<'_> {
    fn cell(&self, before: Option<&ObjectState>, now: Option<&ObjectState>) -> Markup {
        let phase = |state: Option<&ObjectState>| {
            state.map_or("gone", |state| if state.deleting { "deleting" } else { "present" })
        };
        let has = |state: Option<&ObjectState>, name| {
            state.is_some_and(|it| it.finalizers.contains(name))
        };
        html! {
            td class={ "object " (phase(now)) } style={ "--bars:" (self.own.len()) } {
                @for (position, name) in self.own.iter().enumerate().filter(|(_, name)| has(now, **name)) {
                    @let colour = self.everywhere.partition_point(|other| other < name) % COLOURS;
                    i class={ "bar f" (colour) } style={ "--bar:" (position) } title=(inert(name)) {}
                }
                @if phase(before) != phase(now) { b { (phase(now)) } }
                @for name in self.own.iter().filter(|name| has(before, **name) != has(now, **name)) {
                    span { @if has(now, *name) { "+" } @else { "−" } (inert(short(name, self.everywhere))) }
                }
            }
        }
    }
}
