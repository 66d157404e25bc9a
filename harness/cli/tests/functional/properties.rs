//! No input makes a parser panic. `FINALE_TEST_SEED` chooses other inputs.

use std::{fs, time::Duration};

use finale_sim::{ControlPlane, Reply};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus, seq::IndexedRandom};
use serde_json::json;

use crate::support::{Project, repository_files};

fn random() -> Xoshiro256PlusPlus {
    Xoshiro256PlusPlus::seed_from_u64(
        std::env::var("FINALE_TEST_SEED").map_or(1, |it| it.parse().unwrap()),
    )
}

/// A valid text with a few pieces cut, doubled or put in.
fn mutate(random: &mut Xoshiro256PlusPlus, valid: &str, pieces: &str) -> String {
    let (mut text, pieces) = (valid.to_owned(), Vec::from_iter(pieces.split('|')));
    for _ in 0..random.random_range(1..4) {
        let start = text.floor_char_boundary(random.random_range(0..=text.len()));
        let end = text.floor_char_boundary(start + random.random_range(0..6));
        let piece = match random.random_range(0..4) {
            0 => String::new(),
            1 => text[start..end].repeat(2),
            _ => pieces.choose(random).unwrap().to_string(),
        };
        text.replace_range(start..end, &piece);
    }
    text
}

/// Both verdicts must occur, or the inputs do not reach far.
#[track_caller]
fn lints_without_panic(scenarios: impl Iterator<Item = String>) {
    let project = Project::new();
    let count =
        scenarios.enumerate().map(|(at, text)| project.write(&format!("{at}.yaml"), &text)).count();
    let summary = project.json(&["lint", "."])["summary"].take();
    let (valid, invalid) =
        (summary["passed"].as_u64().unwrap(), summary["error"].as_u64().unwrap());
    assert!(valid > 20 && invalid > 20 && valid + invalid == count as u64, "{summary}");
}

const SELECTOR_PIECES: &str =
    "=|==|!=|!|,|(|)| in | notin |>|<|\\|/|.| |é|\0|9999999999999999999999";

#[test]
fn object_references_and_their_selectors() {
    let (mut random, pieces) = (random(), format!("{SELECTOR_PIECES}|*|//| where |${{i}}|%|?|["));
    let valid = ["cm/a", "Deployment.apps/dev/web-*", "Pod/*/* where app=db,tier in (a, b),!old"];
    lints_without_panic((0..1500).map(|at| {
        let reference = mutate(&mut random, valid[at % valid.len()], &pieces);
        json!({"version": 1, "steps": [{"delete": reference}]}).to_string()
    }));
}

#[test]
fn scenarios() {
    let texts = repository_files("scenarios", "yaml")
        .into_iter()
        .map(|path| fs::read_to_string(path).unwrap());
    let texts = Vec::from_iter(texts.filter(|text| {
        text.contains("\nsteps:") && !text.contains("manifests/") && !text.contains("repeat:")
    }));
    let pieces = "\n|\n  - |: |{|}|[|]|'|\"|&a |*a|<<: |---\n|!!binary |${|${{|\t|é|\u{feff}|\r|~|-1|1e999|99999999999999999999|#|? |%";
    let mut random = random();
    lints_without_panic((0..1200).map(|at| mutate(&mut random, &texts[at % texts.len()], pieces)));
}

#[test]
fn the_simulators_selectors() {
    let (mut random, mut plane, mut codes) = (random(), ControlPlane::new(0), Vec::new());
    let valid = [
        ("labelSelector", "a.io/b=c,d notin (e,f),!g,h>1"),
        ("fieldSelector", "metadata.name=a\\,b,status.phase!=Active"),
    ];
    for (parameter, selector) in valid.into_iter().cycle().take(5000) {
        let selector = mutate(&mut random, selector, SELECTOR_PIECES);
        let escaped = String::from_iter(selector.bytes().map(|byte| format!("%{byte:02x}")));
        let request = http::Request::get(format!("/api/v1/namespaces?{parameter}={escaped}"));
        let Reply::Complete(reply) = plane.handle(Duration::ZERO, request.body("".into()).unwrap())
        else {
            panic!("{selector}")
        };
        codes.push(reply.status().as_u16());
    }
    codes.sort_unstable();
    codes.dedup();
    assert_eq!(codes, [200, 400]);
}

#[test]
fn protobuf() {
    let field = |number: u8, bytes: &[u8]| [&[number << 3 | 2, bytes.len() as u8], bytes].concat();
    let metadata = [
        field(1, b"a"),
        field(8, &[8, 1]),
        field(11, &[field(1, b"k"), field(2, b"v")].concat()),
        field(14, b"a.io/x"),
    ]
    .concat();
    let object = [field(1, &metadata), field(2, &field(2, &field(1, b"c")))].concat();
    let valid = [
        b"k8s\0".to_vec(),
        field(1, &[field(1, b"v1"), field(2, b"Pod")].concat()),
        field(2, &object),
    ]
    .concat();
    assert_eq!(finale_sim::protobuf_as_json(&valid).unwrap()["spec"]["containers"][0]["name"], "c");

    let (mut random, mut decoded) = (random(), 0);
    for _ in 0..50_000 {
        let mut bytes = valid.clone();
        for _ in 0..random.random_range(1..4) {
            let at = random.random_range(0..bytes.len());
            match random.random_range(0..4) {
                0 => drop(bytes.remove(at)),
                1 => drop(bytes.splice(at..at, [0xff; 9])),
                _ => bytes[at] = random.random(),
            }
        }
        decoded += usize::from(finale_sim::protobuf_as_json(&bytes).is_some());
    }
    assert!((1000..49_000).contains(&decoded), "{decoded}");
}
