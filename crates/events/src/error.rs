//! The one error that reaches people: a code, what went wrong, and what to do next.
//!
//! What a model should read and work around is not an [`Error`] but a call's result.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoStaticStr};

use crate::Language;

/// A result whose error is for people.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names a kind of error. Its message and hint are the catalogues' entry of the same name.
///
/// Journals store codes, so none is ever renamed or removed.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, IntoStaticStr, EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the catalogues describe each code")]
pub enum Code {
    // The command line
    MessageMissing,
    MessageTooLarge,
    InputUnreadable,
    InputNotText,
    InputIgnored,
    TerminalFailed,
    OutputFailed,
    // Settings
    HomeUnknown,
    SettingsUnreadable,
    SettingsInvalid,
    SettingsUnwritable,
    SettingNotSet,
    SecretUnreadable,
    ModelNotChosen,
    ModelNameInvalid,
    ProviderUnknown,
    ProviderIncomplete,
    ProviderExists,
    ProviderNameInvalid,
    ProviderNameRetired,
    ProviderNotConfigured,
    ProviderInUse,
    SecretNeededAgain,
    VariableWouldMove,
    ApiKeyMissing,
    ApiKeyInvalid,
    // Providers
    ProviderUnreachable,
    ProviderTimeout,
    ProviderOverloaded,
    RateLimited,
    RetryTooLate,
    StreamBroken,
    ReplyInvalid,
    ReplyTooLarge,
    ReplyFiltered,
    ReplyCutOff,
    Unauthorized,
    OutOfCredit,
    ModelNotFound,
    ContextOverflow,
    RequestRejected,
    ParameterRejected,
    ContextTruncated,
    ImagesUnsupported,
    ImageInvalid,
    InvalidAction,
    TurnCapReached,
    DayCapReached,
    ModelNotOffered,
    // Built-in models
    ModelNotBuiltIn,
    BuiltinUnknown,
    BuiltinNotFound,
    BuiltinDownloadFailed,
    BuiltinUnusable,
    // The store
    StoreFailed,
    DiskFull,
    OutputNotStored,
    StoreTooNew,
    JournalDamaged,
    SessionNotFound,
    SessionAmbiguous,
    SessionBusy,
    NothingToContinue,
    RuleNotFound,
    ArtifactNotFound,
    // Evidence and undo
    EventAltered,
    EventMissing,
    EventReordered,
    JournalCutOff,
    SignatureInvalid,
    SignerUnexpected,
    ArtifactAltered,
    ArtifactMissing,
    ArtifactPruned,
    DatabaseDamaged,
    ExportDamaged,
    ExportUnwritable,
    NotAnExport,
    SessionExists,
    BackupFailed,
    NothingToUndo,
    NothingToRedo,
    SnapshotMissing,
    UndoFailed,
    UndoRefused,
    // Turns
    WorkspaceMissing,
    WorkspaceUnsafe,
    WorkspaceMismatch,
    ContextUnreadable,
    ContextTooLarge,
    StepLimit,
    RepeatedCalls,
    NoProgress,
    Cancelled,
    Interrupted,
    UnknownOutcome,
    // The daemon
    ListenInvalid,
    ListenFailed,
    ListenInsecure,
    MasterTokenInvalid,
    DaemonRunning,
    DaemonNotRunning,
    DaemonNeeded,
    DaemonUnreachable,
    DaemonStopping,
    DaemonFailed,
    InstallFailed,
    KeyNotStored,
    // Requests
    TokenMissing,
    TokenRejected,
    TokenNotFound,
    LevelTooLow,
    OutOfScope,
    NotParticipant,
    NotOwner,
    HostRejected,
    OriginRejected,
    RouteNotFound,
    MethodNotAllowed,
    RequestInvalid,
    ValueInvalid,
    RequestTooLarge,
    RequestTimeout,
    TooManyRequests,
    TooManyStreams,
    Internal,
    // Shared sessions
    SessionArchived,
    SessionInactive,
    SessionRunning,
    QueueFull,
    KeyReused,
    TicketNotFound,
    ApprovalNotFound,
    NothingToCancel,
    NothingToRegenerate,
    EventNotFound,
    EraseUnconfirmed,
    ParticipantUnknown,
    ParticipantAbsent,
    DeliveryNeedsClient,
    TurnFailed,
    BudgetSpent,
    // Personas
    NameInvalid,
    PersonaNotFound,
    PersonaExists,
    PersonaInUse,
    PersonaIsDefault,
    ToolUnknown,
    PersonaFileInvalid,
    PersonaFileNotFound,
    PersonaFolderFull,
    PersonaFileCut,
    RevisionNotFound,
    RevisionSuperseded,
    // Schedules and the inbox
    ScheduleNotFound,
    ScheduleEnded,
    ScheduleUnclear,
    TimeInvalid,
    TimePast,
    DelayInvalid,
    CronInvalid,
    TimeZoneUnknown,
    ScheduleTooOften,
    TooManySchedules,
    MissedDowntime,
    MissedOverlap,
    MissedWithdrawn,
    InboxItemNotFound,
    WrongVerb,
}

impl Code {
    /// The code as users see it.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Whether the same request may succeed later.
    pub fn is_retryable(self) -> bool {
        matches!(
            self,
            Self::ProviderUnreachable
                | Self::ProviderTimeout
                | Self::ProviderOverloaded
                | Self::RateLimited
                | Self::StreamBroken
                | Self::DaemonStopping
                | Self::TooManyRequests
                | Self::TooManyStreams
                | Self::QueueFull
                | Self::SessionBusy
                | Self::SessionRunning
        )
    }

    /// An error of this kind that names one detail; [`Error::with`] adds more.
    pub fn with(self, name: &str, value: impl fmt::Display) -> Error {
        Error::from(self).with(name, value)
    }
}

/// Something went wrong that a person should hear of.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Explained")]
pub struct Error {
    code: Code,
    details: BTreeMap<String, String>,
}

impl Error {
    /// Adds a detail for the message or the hint to name.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl fmt::Display) -> Self {
        self.details.insert(name.to_owned(), value.to_string());
        self
    }

    /// The same details under another code.
    #[must_use]
    pub fn recode(self, code: Code) -> Self {
        Self { code, ..self }
    }

    /// Its kind.
    pub fn code(&self) -> Code {
        self.code
    }

    /// One of its details.
    pub fn detail(&self, name: &str) -> Option<&str> {
        self.details.get(name).map(String::as_str)
    }

    /// What went wrong.
    pub fn message(&self, language: Language) -> String {
        self.text(language, self.code.as_str())
    }

    /// What to do next.
    pub fn hint(&self, language: Language) -> String {
        self.text(language, &format!("{}.hint", self.code.as_str()))
    }

    /// The same error with each detail passed through `change`.
    #[must_use]
    pub fn map_details(mut self, change: impl Fn(&str) -> String) -> Self {
        self.details.values_mut().for_each(|value| *value = change(value));
        self
    }

    fn text(&self, language: Language, key: &str) -> String {
        let details: Vec<_> = self.details.iter().map(|(k, v)| (k.as_str(), v.as_str())).collect();
        language.text(key, &details)
    }
}

impl From<Code> for Error {
    fn from(code: Code) -> Self {
        Self { code, details: BTreeMap::new() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message(Language::English))
    }
}

impl std::error::Error for Error {}

/// What went wrong. It has the English text too, so that scripts need no catalogue.
#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
struct Explained {
    /// Its kind.
    code: Code,
    /// The cause.
    message: String,
    /// What to do next.
    hint: String,
    /// Whether the same request may succeed later.
    retryable: bool,
    /// The values that the message and the hint name.
    details: BTreeMap<String, String>,
}

impl From<Error> for Explained {
    fn from(error: Error) -> Self {
        Self {
            code: error.code,
            message: error.message(Language::English),
            hint: error.hint(Language::English),
            retryable: error.code.is_retryable(),
            details: error.details,
        }
    }
}
