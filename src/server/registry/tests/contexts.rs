use super::*;

#[test]
fn each_context_has_its_own_ids_and_settings() {
    let mut catalog = Catalog::default();
    catalog.set_level(None, Some(Level::None)).unwrap();
    catalog.set_level(Some(":.b:"), Some(Level::Forward)).unwrap();
    for (subject, kind, outcome) in [
        ("s", "string", Ok(1)),
        (":.a:s", "long", Ok(1)),
        (":.a:t", "string", Ok(2)),
        (":.b:t", "long", Ok(1)),
        ("s", "int", Ok(2)),
        (":.a:s", "int", Err(409)),
        (":.b:t", "int", Ok(2)),
        (":.a:", "int", Err(42208)),
        (":*:s", "int", Err(42208)),
    ] {
        assert_eq!(register(&mut catalog, subject, &avro(&json!(kind))), outcome, "{kind} in {subject}");
    }
    for (subject, context) in
        [("", ""), ("s", ""), ("unknown", ""), (":.b:", ":.b:"), (":.a:s", ":.a:"), ("t", ":.b:")]
    {
        let (id, _) = catalog.schema("1", subject).unwrap();
        assert_eq!((id.context.as_str(), catalog.users(&id).count()), (context, 1), "{subject}");
    }
    assert!(catalog.schema("1", ":.c:s").is_err());

    for permanently in [false, true] {
        catalog.delete_subject(":.b:t", permanently).unwrap();
    }
    assert!(catalog.schema("1", ":.b:").is_err() && catalog.schema("1", "").is_ok());
    assert_eq!(Vec::from_iter(catalog.contexts()), [":.a:"]);
}

#[test]
fn a_reference_stays_in_its_context_unless_it_names_another() {
    let mut catalog = Catalog::default();
    let fixed = |name: &str| avro(&json!({"type": "fixed", "name": name, "size": 1}));
    let using = |name: &str, subject: &str| {
        let references = json!([{"name": subject, "subject": subject, "version": 1}]);
        submission(json!({"schema": json!([name]).to_string(), "references": references}))
    };
    catalog.register("part", &fixed("Outer")).unwrap();
    catalog.register(":.a:part", &fixed("Inner")).unwrap();
    assert_eq!(register(&mut catalog, ":.a:user", &using("Outer", "part")), Err(42201));
    assert_eq!(register(&mut catalog, ":.a:user", &using("Inner", "part")), Ok(2));
    assert_eq!(register(&mut catalog, ":.b:user", &using("Inner", ":.a:user")), Ok(1));
    assert_eq!(catalog.delete_subject(":.a:part", false).unwrap_err().code(), 42206);
    assert_eq!(catalog.delete_subject("part", false).unwrap(), [1]);
}
