//! Secrets that are too long for one entry of the keyring, as a private key is on Windows.

use secrecy::{ExposeSecret, SecretString};
use uuid::Uuid;

use super::secrets::{KeyringError, SecretStore};

/// Starts an entry that lists pieces. Any other entry is the secret itself.
const MARK: &str = "\u{1}pieces ";

/// Stores a long secret as several entries, and lists them in the entry that has the secret's name.
pub(super) struct InPieces<S> {
    pub store: S,
    /// In UTF-16 code units.
    pub entry_length_max: usize,
}

/// Each version of a secret has pieces of its own, so a write that fails leaves the old version whole.
struct Pieces {
    version: String,
    count: u16,
}

impl Pieces {
    fn listed_in(entry: &SecretString) -> Option<Self> {
        let (version, count) = entry.expose_secret().strip_prefix(MARK)?.split_once(' ')?;
        Some(Self { version: version.to_owned(), count: count.parse().ok()? })
    }

    fn names(&self, name: &str) -> impl Iterator<Item = String> {
        (1..=self.count).map(move |number| format!("{name}/{}/{number}", self.version))
    }
}

impl<S: SecretStore> InPieces<S> {
    /// An entry that cannot be read can still be replaced or removed.
    fn stored_pieces(&self, name: &str) -> Option<Pieces> {
        Pieces::listed_in(&self.store.get(name).ok()??)
    }

    fn remove_pieces(&self, name: &str, pieces: &Pieces) -> Result<(), KeyringError> {
        pieces.names(name).try_for_each(|piece| self.store.remove(&piece))
    }

    fn set_in_pieces(&self, name: &str, mut rest: &str) -> Result<(), KeyringError> {
        let mut texts = Vec::new();
        // Text never has more UTF-16 units than bytes.
        while !rest.is_empty() {
            let (text, after) = rest.split_at(rest.floor_char_boundary(self.entry_length_max));
            texts.push(text);
            rest = after;
        }
        let count = u16::try_from(texts.len())
            .map_err(|_| KeyringError("The secret is too long for the keyring".to_owned()))?;
        let pieces = Pieces { version: Uuid::new_v4().simple().to_string(), count };
        (pieces.names(name).zip(texts))
            .try_for_each(|(piece, text)| self.store.set(&piece, &text.into()))
            .and_then(|()| self.store.set(name, &format!("{MARK}{} {count}", pieces.version).into()))
            .inspect_err(|_| drop(self.remove_pieces(name, &pieces)))
    }
}

impl<S: SecretStore> SecretStore for InPieces<S> {
    fn get(&self, name: &str) -> Result<Option<SecretString>, KeyringError> {
        let entry = self.store.get(name)?;
        let Some(pieces) = entry.as_ref().and_then(Pieces::listed_in) else { return Ok(entry) };
        let texts = pieces.names(name).map(|piece| self.store.get(&piece));
        // If a piece is missing, so is the secret, and the user is asked for it again.
        let texts = texts.collect::<Result<Option<Vec<_>>, _>>()?;
        Ok(texts.map(|texts| String::from_iter(texts.iter().map(ExposeSecret::expose_secret)).into()))
    }

    fn set(&self, name: &str, secret: &SecretString) -> Result<(), KeyringError> {
        let (old, text) = (self.stored_pieces(name), secret.expose_secret());
        if text.encode_utf16().count() <= self.entry_length_max && !text.starts_with(MARK) {
            self.store.set(name, secret)?;
        } else {
            self.set_in_pieces(name, text)?;
        }
        old.map_or(Ok(()), |old| self.remove_pieces(name, &old))
    }

    fn remove(&self, name: &str) -> Result<(), KeyringError> {
        // The list goes last, so that another try still finds the pieces.
        self.stored_pieces(name).map_or(Ok(()), |pieces| self.remove_pieces(name, &pieces))?;
        self.store.remove(name)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use parking_lot::Mutex;

    use super::*;
    use crate::common::limits::WINDOWS_CREDENTIAL_LENGTH_MAX;

    /// Has the limit of Windows, and room for ten entries.
    #[derive(Default)]
    struct Credentials(Mutex<BTreeMap<String, String>>);

    impl SecretStore for Credentials {
        fn get(&self, name: &str) -> Result<Option<SecretString>, KeyringError> {
            Ok(self.0.lock().get(name).map(|text| text.as_str().into()))
        }

        fn set(&self, name: &str, secret: &SecretString) -> Result<(), KeyringError> {
            if secret.expose_secret().encode_utf16().count() * 2 > 2560 || self.0.lock().len() == 10 {
                return Err(KeyringError("no room".to_owned()));
            }
            self.0.lock().insert(name.to_owned(), secret.expose_secret().to_owned());
            Ok(())
        }

        fn remove(&self, name: &str) -> Result<(), KeyringError> {
            self.0.lock().remove(name);
            Ok(())
        }
    }

    fn keyring() -> InPieces<Credentials> {
        InPieces { store: Credentials::default(), entry_length_max: WINDOWS_CREDENTIAL_LENGTH_MAX }
    }

    fn read(keyring: &impl SecretStore) -> Option<String> {
        keyring.get("key").unwrap().map(|secret| secret.expose_secret().to_owned())
    }

    #[test]
    fn a_secret_of_any_length_comes_back_and_leaves_no_pieces_behind() {
        let keyring = keyring();
        let key = String::from_iter((0..1704).map(|_| fastrand::alphanumeric()));
        let like_a_list = format!("{MARK}a 1");
        for (secret, entries) in
            [(key, 3), ("a🔑".repeat(500), 3), ("x".repeat(1280), 1), (like_a_list, 2), ("x".repeat(1281), 3)]
        {
            keyring.set("key", &secret.as_str().into()).unwrap();
            assert_eq!((read(&keyring), keyring.store.0.lock().len()), (Some(secret), entries));
        }
        keyring.remove("key").unwrap();
        assert!(keyring.store.0.lock().is_empty());
    }

    #[test]
    fn an_entry_of_format_1_is_the_secret_itself() {
        let keyring = keyring();
        keyring.store.set("key", &"hunter2".into()).unwrap();
        assert_eq!(read(&keyring).unwrap(), "hunter2");
    }

    #[test]
    fn a_failed_write_keeps_the_old_secret_and_a_lost_piece_gives_no_secret() {
        let (keyring, old) = (keyring(), "o".repeat(2000));
        keyring.set("key", &old.as_str().into()).unwrap();
        keyring.set("key", &"n".repeat(20_000).into()).unwrap_err();
        assert_eq!((read(&keyring), keyring.store.0.lock().len()), (Some(old), 3));
        keyring.store.0.lock().pop_last();
        assert_eq!(read(&keyring), None);
    }
}
