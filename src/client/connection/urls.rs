//! The addresses of registries, Connect workers and token endpoints, which may have a secret in them.

/// Shown in place of the part of a URL that is in the keyring.
const HIDDEN: char = '…';

/// API keys are longer than this, and the words in a path are shorter or have no digits.
const KEY_LETTERS_MIN: usize = 16;

pub fn check_url(text: &str) -> Result<String, String> {
    let url = text.trim();
    if url.contains(HIDDEN) {
        return Err(format!("Enter the whole address, including the part that {HIDDEN} stands for"));
    }
    let uri = url.parse::<ureq::http::Uri>().unwrap_or_default();
    match (uri.scheme_str(), uri.authority()) {
        (_, Some(authority)) if authority.as_str().contains('@') => {
            Err("Leave the login out of the address. The user name and password have their own fields"
                .to_owned())
        }
        (Some("http" | "https"), Some(_)) if uri.query().is_some() => Ok(url.to_owned()),
        (Some("http" | "https"), Some(_)) => Ok(url.trim_end_matches('/').to_owned()),
        _ => Err("Give an address that starts with https:// or http://".to_owned()),
    }
}

/// A query in the service's own URL, such as a gateway's key, goes with every request.
pub fn url_with_path(url: &str, path: &str) -> String {
    let url = url.split_once('#').map_or(url, |(url, _)| url);
    let separator = if path.contains('?') { '&' } else { '?' };
    match url.split_once('?') {
        Some((base, query)) => format!("{}/{path}{separator}{query}", base.trim_end_matches('/')),
        None => format!("{}/{path}", url.trim_end_matches('/')),
    }
}

/// The URL as it may be saved and shown. It ends before a query, or before a part of the path that
/// looks like a key. Text that is not a URL stays as it is.
pub fn public_url(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let (host, mut rest) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
    if let Some((_, host)) = host.rsplit_once('@') {
        return format!("{scheme}://{host}/{HIDDEN}");
    }
    let mut shown = format!("{scheme}://{host}");
    while let Some(path) = rest.strip_prefix('/') {
        let (part, after) = path.split_at(path.find(['/', '?', '#', ';']).unwrap_or(path.len()));
        if part.len() >= KEY_LETTERS_MIN && part.contains(|letter: char| letter.is_ascii_digit()) {
            break;
        }
        shown.extend(["/", part]);
        rest = after;
    }
    shown.extend(rest.chars().next().into_iter().flat_map(|separator| [separator, HIDDEN]));
    shown
}

#[test]
fn a_url_is_shown_up_to_what_may_be_a_secret() {
    let cases = [
        ("https://reg.test:8081", "https://reg.test:8081"),
        ("https://reg.test/apis/ccompat/v7", "https://reg.test/apis/ccompat/v7"),
        ("https://id.test/protocol/openid-connect/token", "https://id.test/protocol/openid-connect/token"),
        ("https://id.test/token?client_secret=hunter2", "https://id.test/token?…"),
        ("https://reg.test?key=a/b@c", "https://reg.test?…"),
        ("https://reg.test/r;key=hunter2", "https://reg.test/r;…"),
        ("https://reg.test/r/9f8e7d6c5b4a39281706/api", "https://reg.test/r/…"),
        ("https://alice:hunter2@reg.test/r", "https://reg.test/…"),
        ("zstd", "zstd"),
    ];
    for (url, shown) in cases {
        assert_eq!((public_url(url).as_str(), public_url(shown).as_str()), (shown, shown));
    }
}
