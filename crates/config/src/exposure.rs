//! Keeps a change from sending a secret to a new place, unless whoever asks for it has the secret.

use senota_events::{Code, Result};

use crate::ProviderFacts;
use crate::file::File;
use crate::secrets::stored_in;

/// Each encryption differs, so a stored secret that was given again is not the one from before.
#[derive(Clone, Copy, PartialEq)]
enum Secret<'a> {
    Stored(&'a str),
    Variable(&'a str),
}

/// Both files must be sealed. `vouches` says for which providers the variable was freely chosen.
pub(crate) fn check(before: &File, after: &File, vouches: impl Fn(&str) -> bool) -> Result<()> {
    let earlier: Vec<_> = before.all_providers().collect();
    for provider in after.all_providers() {
        for (name, secret) in sent_by(&provider) {
            let mut senders = earlier.iter().filter(|old| sent_by(old).any(|(_, s)| s == secret));
            let is_same_place = |old: &ProviderFacts<'_>| {
                old.base_url == provider.base_url && old.protocol == provider.protocol
            };
            let refusal = match secret {
                _ if senders.clone().any(is_same_place) => continue,
                Secret::Stored(_) if senders.next().is_none() => continue,
                Secret::Stored(_) => Code::SecretNeededAgain.with("secret", name),
                Secret::Variable(_) if is_usual(&provider) || vouches(provider.name) => continue,
                Secret::Variable(_) => Code::VariableWouldMove.with("variable", name),
            };
            return Err(refusal.with("provider", provider.name));
        }
    }
    Ok(())
}

fn sent_by<'a>(
    provider: &ProviderFacts<'a>,
) -> impl Iterator<Item = (&'a str, Secret<'a>)> + use<'a> {
    let stored = || provider.table.into_iter().flat_map(stored_in);
    let variable = provider.key_variable.filter(|_| stored().all(|(header, _)| header.is_some()));
    (stored().map(|(header, sealed)| (header.unwrap_or("api_key"), Secret::Stored(sealed))))
        .chain(variable.map(|name| (name, Secret::Variable(name))))
}

/// Whether it sends a ready-made provider's variable to that provider.
fn is_usual(provider: &ProviderFacts<'_>) -> bool {
    crate::READY_MADE.iter().any(|usual| {
        usual.key_variable == provider.key_variable
            && usual.address(provider.protocol) == provider.base_url
    })
}
