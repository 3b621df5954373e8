//! All that a client can ask of Senota, and what it gets back. Nothing here does I/O.
//!
//! Each [`Operation`] is declared once, with its route and the level that it needs. The service's
//! checks, the server's routes, the `OpenAPI` file and the command line's client all read that.

mod access;
mod daemon;
mod evidence;
mod inbox;
mod models;
mod object;
mod operation;
mod personas;
mod providers;
mod schedules;
mod sessions;
mod settings;
mod stream;
mod turns;
mod undo;
mod usage;

pub use access::*;
pub use daemon::*;
pub use evidence::*;
pub use inbox::*;
pub use models::*;
pub use operation::{Method, Operation, PREFIX, Page, Refusal, Route, page_size};
pub use personas::*;
pub use providers::*;
pub use schedules::*;
pub use sessions::*;
pub use settings::*;
pub use stream::*;
pub use turns::*;
pub use undo::*;
pub use usage::*;

/// Calls `$each!(Operation, Operation, …)` with every operation.
#[macro_export]
macro_rules! each_operation {
    ($each:ident) => {
        $each!(
            GetDaemon,
            StopDaemon,
            CheckModel,
            GetSettings,
            UpdateSettings,
            ListProviders,
            AddProvider,
            GetProvider,
            UpdateProvider,
            RemoveProvider,
            RenameProvider,
            TestProvider,
            ListModels,
            UpdateModel,
            ProbeModel,
            PullModel,
            GetUsage,
            GetCaller,
            ListTokens,
            CreateToken,
            UpdateToken,
            RevokeToken,
            ListSessions,
            CreateSession,
            GetSession,
            UpdateSession,
            EraseSession,
            ArchiveSession,
            RestoreSession,
            ForkSession,
            AddParticipant,
            RemoveParticipant,
            SetDelivery,
            AddReference,
            RemoveReference,
            SearchSessions,
            ListRecentMessages,
            ListEvents,
            SendMessage,
            GetTicket,
            CancelTurn,
            ResumeTurn,
            Regenerate,
            DecideApproval,
            ListChanges,
            UndoTurn,
            DescribeArtifact,
            VerifyStore,
            ImportSession,
            Prune,
            CreateBackup,
            ListRules,
            RevokeRule,
            ListDeliveries,
            ConfirmDelivery,
            ListPersonas,
            CreatePersona,
            GetPersona,
            UpdatePersona,
            RemovePersona,
            PairPersona,
            UnpairPersona,
            OpenMainSession,
            ListPersonaFiles,
            GetPersonaFile,
            WritePersonaFile,
            RemovePersonaFile,
            ListRevisions,
            RevertRevision,
            ListSchedules,
            CreateSchedule,
            GetSchedule,
            PauseSchedule,
            ResumeSchedule,
            CancelSchedule,
            ListFirings,
            ListInbox,
            GetInboxItem,
            RetryInboxItem,
            DismissInboxItem
        )
    };
}
