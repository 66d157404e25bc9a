use super::*;

fn names(yaml: &str) -> Vec<String> {
    Manifest::parse(yaml).unwrap().objects.iter().map(ToString::to_string).collect()
}

fn error(yaml: &str) -> String {
    Manifest::parse(yaml).unwrap_err().to_string()
}

#[test]
fn it_takes_a_bom_crlf_empty_documents_and_lists() {
    let yaml = "\u{feff}---\n# nothing\n---\napiVersion: v1\nkind: Service\n\
        metadata:\n  name: n\n  namespace: y\n---\n---\napiVersion: v1\nkind: List\nitems:\n\
        - {apiVersion: v1, kind: Secret, metadata: {name: b}}\n\
        - {apiVersion: v1, kind: List, items: []}\n---\n";
    assert_eq!(names(&yaml.replace('\n', "\r\n")), ["Service y/n", "Secret b"]);
    assert_eq!(names(""), [""; 0]);
}

#[test]
fn it_takes_thousands_of_documents() {
    let document = "---\n{apiVersion: v1, kind: Secret, metadata: {name: a}}\n";
    assert_eq!(names(&document.repeat(3000)).len(), 3000);
}

#[test]
fn a_bad_object_is_named_with_what_is_wrong() {
    let good = "{apiVersion: v1, kind: Secret, metadata: {name: a}}";
    for (bad, problem) in [
        ("just text".to_owned(), "is not a mapping"),
        (good.replace("kind: Secret,", ""), "has no kind"),
        (good.replace("name: a", ""), "has no metadata.name"),
        (good.replace("name: a", "name: a/b"), r#"has an invalid metadata.name: "a/b""#),
        (good.replace("a}", "a, namespace: 7}"), "has an invalid metadata.namespace: 7"),
        (good.replace("v1", "../v1"), r#"has an invalid apiVersion: "../v1""#),
        ("{kind: List, items: 1}".to_owned(), "is a List whose items are not a sequence"),
        (
            json!(crd("v1")).to_string().replace(r#""storage":true"#, r#""storage":false"#),
            "is a CRD, scaledobjects.keda.sh, with no storage version",
        ),
        (
            json!(crd("v1")).to_string().replace("scaledobjects.keda.sh", "x.keda.sh"),
            r#"is a CRD named "x.keda.sh" that defines scaledobjects.keda.sh"#,
        ),
    ] {
        let expected = format!("object 2 of the manifest {problem}");
        assert_eq!(error(&format!("{good}\n---\n{bad}")), expected);
    }
    assert!(error("a: [").starts_with("the manifest is not valid YAML: "));
}

#[test]
fn strategies_have_three_names() {
    let parse = |name| serde_json::from_value::<Strategy>(json!(name)).ok();
    assert_eq!(
        ["safe", "cascade", "upstream", "other"].map(parse),
        [Some(Strategy::Safe), Some(Strategy::Cascade), Some(Strategy::Upstream), None]
    );
}
