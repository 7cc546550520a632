//! A profile in `~/.aws/config` and `~/.aws/credentials`.

use std::collections::HashMap;
use std::path::PathBuf;

use secrecy::zeroize::Zeroizing;

use super::variable;
use crate::client::connection::typed_path;
use crate::client::error::ClusterError;
use crate::client::kafka::tokens::failure;
use crate::common::files::read_text;
use crate::common::limits::IMPORT_BYTES_MAX;

type Settings = HashMap<String, Zeroizing<String>>;

/// No `Debug`: it holds keys.
pub struct Profile {
    pub name: String,
    /// `None` if neither file has the profile.
    settings: Option<Settings>,
}

impl Profile {
    /// A blank name means the profile that the environment names, or else `default`.
    pub(super) fn load(name: &str) -> Result<Self, ClusterError> {
        let name = (Some(name.to_owned()).filter(|name| !name.is_empty()))
            .or_else(|| variable("AWS_PROFILE"))
            .or_else(|| variable("AWS_DEFAULT_PROFILE"))
            .unwrap_or_else(|| "default".to_owned());
        let config = read_file("AWS_CONFIG_FILE", "config")?;
        let credentials = read_file("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
        match Self::parse(name, &config, &credentials) {
            Self { name, settings: None } if name != "default" => Err(failure(format!(
                "There is no AWS profile {name} in ~/.aws/config or ~/.aws/credentials. Check the profile's name."
            ))),
            profile => Ok(profile),
        }
    }

    pub fn parse(name: String, config: &str, credentials: &str) -> Self {
        let in_config = section(config, |heading| {
            let named = heading.strip_prefix("profile").filter(|rest| rest.starts_with([' ', '\t']));
            named.map_or(heading == "default" && name == heading, |rest| {
                rest.trim().trim_matches(['"', '\'']) == name
            })
        });
        let in_credentials = section(credentials, |heading| heading == name);
        let settings = [in_config, in_credentials].into_iter().flatten().reduce(|mut all, later| {
            all.extend(later);
            all
        });
        Self { name, settings }
    }

    pub fn exists(&self) -> bool {
        self.settings.is_some()
    }

    pub(super) fn get(&self, name: &str) -> Option<&str> {
        Some(self.settings.as_ref()?.get(name)?.as_str()).filter(|value| !value.is_empty())
    }
}

/// Empty if there is no such file.
fn read_file(path_variable: &str, name: &str) -> Result<Zeroizing<String>, ClusterError> {
    let in_home = || -> Option<PathBuf> { Some(std::env::home_dir()?.join(".aws").join(name)) };
    let path = variable(path_variable).and_then(|path| typed_path(&path, None)).or_else(in_home);
    let text = path.filter(|path| path.exists()).map(|path| read_text(&path, IMPORT_BYTES_MAX)).transpose();
    Ok(text.map_err(|problem| failure(format!("{problem}.")))?.unwrap_or_default().into())
}

fn section(text: &str, is_wanted: impl Fn(&str) -> bool) -> Option<Settings> {
    let (mut found, mut is_inside, mut parent_indent) = (None::<Settings>, false, None);
    for whole in text.lines().filter(|line| !line.trim().is_empty() && !line.trim().starts_with(['#', ';'])) {
        let (line, indent) = (whole.trim(), whole.len() - whole.trim_start().len());
        if let Some((heading, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (is_inside, parent_indent) = (is_wanted(heading.trim()), None);
            if is_inside {
                found.get_or_insert_default();
            }
        } else if let Some((settings, (name, value))) = found.as_mut().zip(line.split_once(['=', ':']))
            && is_inside
            // Lines that are indented under `s3 =` are for that service.
            && parent_indent.is_none_or(|parent| indent <= parent)
        {
            let value = value.split_whitespace().next().unwrap_or_default().trim_matches(['"', '\'']);
            parent_indent = value.is_empty().then_some(indent);
            settings.insert(name.trim().to_lowercase(), value.to_owned().into());
        }
    }
    found
}

#[test]
fn a_profile_is_merged_from_both_files_and_takes_nothing_from_its_neighbours() {
    let config = "[default]\nregion = a\n[dev]\nregion = b\n[profile \"dev\"] # mine\n; note\nRegion='c'\ns3 =\n  region = d\n\
                  aws_access_key_id = old\n[profile dev2]\nrole_arn = e";
    let credentials = "[dev]\n  aws_access_key_id = new # rotated\n  aws_session_token: x/y==\n[empty]";
    let profile = |name: &str| Profile::parse(name.to_owned(), config, credentials);
    let dev = profile("dev");
    assert_eq!(
        ["region", "aws_access_key_id", "aws_session_token", "role_arn"].map(|name| dev.get(name)),
        [Some("c"), Some("new"), Some("x/y=="), None]
    );
    assert_eq!(profile("default").get("region"), Some("a"));
    assert_eq!(["empty", "de"].map(|name| profile(name).exists()), [true, false]);
}
