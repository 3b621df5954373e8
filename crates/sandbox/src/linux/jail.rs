//! Everything that the confined commands of one sandbox have in common.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::thread::{
    CapabilitySet, CapabilitySets, LinkNameSpaceType, UnshareFlags, move_into_link_name_space,
};

use super::filter::{Internet, Policy};
use super::lending::Loan;
use super::ruleset::Rules;
use super::temp::Temp;
use super::wire::Reach;
use super::{Context, keeper, mounts, supervisor};
use crate::{Confinement, Network, Tier};

pub(super) struct Jail {
    pub(super) loan: Loan,
    pub(super) places: Places,
    pub(super) rules: Rules,
    /// The network namespace, in the tier that has one.
    network: Option<OwnedFd>,
    landlock_abi: u32,
    sockets_are_supervised: bool,
}

/// The parts of the [`Temp`] folder, at the paths where commands see them.
pub(super) struct Places {
    pub(super) temp: PathBuf,
    pub(super) shared_memory: PathBuf,
    pub(super) config: PathBuf,
}

impl Jail {
    /// For the keeper, once it has changed its root.
    pub(super) fn with_namespaces(loan: Loan, network: OwnedFd, abi: u32) -> io::Result<Self> {
        let places = Places {
            temp: mounts::TEMP.into(),
            shared_memory: mounts::SHARED_MEMORY.into(),
            config: mounts::CONFIG.into(),
        };
        Self::new(loan, places, Some(network), abi)
    }

    pub(super) fn without_namespaces(loan: Loan, temp: &Temp, abi: u32) -> io::Result<Self> {
        let places = Places {
            temp: temp.files(),
            shared_memory: temp.shared_memory(),
            config: temp.config(),
        };
        Self::new(loan, places, None, abi)
    }

    fn new(loan: Loan, places: Places, network: Option<OwnedFd>, abi: u32) -> io::Result<Self> {
        let Places { temp, shared_memory, config } = &places;
        let own = [&loan.options.workspace, &loan.cache, temp, shared_memory, config];
        let whole = own.into_iter().chain(&loan.git_folder).cloned().collect();
        let rules = Rules::new(loan.view.clone(), whole, network.is_some())?;
        let sockets_are_supervised = supervisor::can_borrow_sockets();
        Ok(Self { loan, places, rules, network, landlock_abi: abi, sockets_are_supervised })
    }

    /// Moves a new warden in. It keeps no privilege, since it acts on the command's behalf.
    pub(super) fn enter(&self, reach: Reach, on_terminal: bool) -> io::Result<()> {
        if let Some(network) = &self.network {
            keeper::unshare(UnshareFlags::NEWNS)?;
            mounts::mount_proc(Path::new("/proc"))?;
            if on_terminal {
                mounts::mount_own_terminals()?;
            }
            if reach == Reach::Offline {
                move_into_link_name_space(network.as_fd(), Some(LinkNameSpaceType::Network))
                    .context("entering the private network")?;
            }
        }
        // Without this, root would regain its capabilities at the next `exec`.
        rustix::thread::set_no_new_privs(true)?;
        let none = CapabilitySet::empty();
        let sets = CapabilitySets { effective: none, permitted: none, inheritable: none };
        rustix::thread::set_capabilities(None, sets).context("dropping capabilities")
    }

    pub(super) fn policy(&self, reach: Reach) -> Policy {
        let in_namespaces = self.network.is_some();
        let internet = match reach {
            Reach::Online | Reach::Host => Internet::Host,
            Reach::Offline if in_namespaces => Internet::Private,
            Reach::Offline if self.sockets_are_supervised => Internet::OwnListeners,
            Reach::Offline => Internet::None,
        };
        Policy { in_namespaces, internet, sockets_are_supervised: self.sockets_are_supervised }
    }

    pub(super) fn confinement(&self, reach: Reach) -> Confinement {
        let policy = self.policy(reach);
        Confinement {
            tier: if policy.in_namespaces { Tier::Namespaces } else { Tier::Landlock },
            landlock_abi: Some(self.landlock_abi),
            network: match policy.internet {
                Internet::None => Network::None,
                Internet::OwnListeners | Internet::Private => Network::Loopback,
                Internet::Host => Network::Full,
            },
            workspace_writable: true,
            git_writable: true,
        }
    }
}
