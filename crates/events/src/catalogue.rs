//! Text for people, in English and Chinese. Text for models is English and stays in the code.

use std::sync::OnceLock;

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};

type Bundle = FluentBundle<FluentResource>;

/// A language that Senota speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    /// English.
    #[default]
    English,
    /// Simplified Chinese.
    Chinese,
}

impl Language {
    /// The language for a locale such as `zh_CN.UTF-8`.
    pub fn of_locale(locale: &str) -> Self {
        if locale.to_ascii_lowercase().starts_with("zh") { Self::Chinese } else { Self::English }
    }

    /// The message `key` with its variables filled in, or the key itself if there is none.
    ///
    /// `key.attribute` names an attribute of a message.
    pub fn text(self, key: &str, variables: &[(&str, &str)]) -> String {
        let bundle = self.bundle();
        let pattern = match key.split_once('.') {
            Some((message, attribute)) => bundle
                .get_message(message)
                .and_then(|message| Some(message.get_attribute(attribute)?.value())),
            None => bundle.get_message(key).and_then(|message| message.value()),
        };
        let Some(pattern) = pattern else { return key.to_owned() };
        let variables: FluentArgs = variables.iter().copied().collect();
        bundle.format_pattern(pattern, Some(&variables), &mut Vec::new()).into_owned()
    }

    fn bundle(self) -> &'static Bundle {
        static ENGLISH: OnceLock<Bundle> = OnceLock::new();
        static CHINESE: OnceLock<Bundle> = OnceLock::new();
        match self {
            Self::English => ENGLISH.get_or_init(|| load("en", include_str!("../locales/en.ftl"))),
            Self::Chinese => CHINESE.get_or_init(|| load("zh", include_str!("../locales/zh.ftl"))),
        }
    }
}

fn load(tag: &str, source: &str) -> Bundle {
    let resource = FluentResource::try_new(source.to_owned()).expect("the catalogue is valid");
    let mut bundle = Bundle::new_concurrent(vec![tag.parse().expect("the tag is valid")]);
    // Isolation marks would end up in commands that users copy from hints.
    bundle.set_use_isolating(false);
    bundle.add_resource(resource).expect("the catalogue names each message once");
    bundle
}
