use crate::support::hub::Hub;

const OPENAPI: &str = include_str!("../../../../docs/openapi.yaml");
const ROUTERS: [&str; 2] = [
    include_str!("../../../../src/server/gateway/admin/mod.rs"),
    include_str!("../../../../src/server/gateway/rest/mod.rs"),
];

#[test]
fn the_openapi_file_lists_exactly_the_routes_that_are_served() {
    let hub = Hub::start(&["--plan", "open"]);
    let (described, _) = OPENAPI.split_once("\ncomponents:").unwrap();
    let paths = Vec::from_iter(described.split("\n  /").skip(1));
    assert_eq!(paths.len(), ROUTERS.concat().matches(".route(").count());
    for section in paths {
        let path = section.split_once(":\n").unwrap().0.replace("{partition}", "0").replace(['{', '}'], "");
        for method in ["get", "post", "put", "patch", "delete"] {
            let reply = hub.api.send(&format!("{} /{path}", method.to_uppercase()), "");
            let is_listed = section.contains(&format!("\n    {method}:\n"));
            assert_eq!(
                !reply.text.contains("There is no route"),
                is_listed,
                "{method} /{path}: {}",
                reply.text
            );
        }
    }
}
