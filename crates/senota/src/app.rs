//! What every command starts from.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use secrecy::ExposeSecret;
use senota_api::{Caller, GetSettings, Page, Variables};
use senota_config::{Environment, Home, Settings};
use senota_events::Result;
use senota_service::{Perform, Role, Service};
use senota_store::Store;

use crate::daemon::Record;
use crate::host::Models;
use crate::link::Link;
use crate::remote::Remote;
use crate::terminal::Screen;

pub(crate) struct App {
    pub screen: Screen,
    pub environment: Environment,
    pub home: Home,
    settings: OnceCell<Arc<Settings>>,
    link: RefCell<Option<Rc<Link>>>,
}

impl App {
    pub(crate) fn new(environment: Environment, screen: Screen) -> Result<Self> {
        let home = Home::locate(&environment)?;
        Ok(Self { screen, environment, home, settings: OnceCell::new(), link: RefCell::default() })
    }

    /// Read only when they are needed, so that a mistake in them cannot keep a daemon from stopping.
    pub(crate) fn settings(&self) -> Result<&Arc<Settings>> {
        if let Some(settings) = self.settings.get() {
            return Ok(settings);
        }
        let settings = Settings::load(self.home.clone(), self.environment.clone())?;
        settings.warnings().iter().for_each(|warning| self.screen.warning(warning));
        Ok(self.settings.get_or_init(|| Arc::new(settings)))
    }

    /// Warns of a bad edit, and goes on with the last good settings if a daemon still has them.
    pub(crate) async fn check_settings(&self) -> Result<()> {
        let Err(error) = self.settings() else { return Ok(()) };
        // With no daemon, whatever needs the settings fails with the same error.
        if Record::find(&self.home).await?.is_some() {
            self.screen.warning(&error);
            self.screen.note(&self.screen.text("settings.last-good", &[]));
            // A token that may not see them has no use for them either.
            let view =
                self.call(GetSettings {}).await.map(|view| view.settings).unwrap_or_default();
            let (home, environment) = (self.home.clone(), self.environment.clone());
            let _ =
                self.settings.set(Arc::new(Settings::from_view(home, environment, &view.into())));
        }
        Ok(())
    }

    pub(crate) fn has_variable(&self, name: &str) -> bool {
        self.environment.variables().iter().any(|(set, _)| set == name)
    }

    /// The key that this shell has for `provider`, to lend to an operation.
    pub(crate) fn keys_for(&self, provider: &str) -> Result<Variables> {
        let keys = self.settings()?.keys_in_environment(provider);
        Ok(keys.map(|(_, name, key)| (name.to_owned(), key.expose_secret().to_owned())).collect())
    }

    pub(crate) async fn host(&self, role: Role) -> Result<(Service, Store)> {
        let settings = Arc::clone(self.settings()?);
        let store = Store::open(&self.home.data()?).await?;
        let (tools, host) = (senota_tools::built_in(), Box::new(Models::new(self.screen)));
        Ok((Service::start(role, settings, store.clone(), tools, host), store))
    }

    /// The way to the daemon if one is running, and otherwise to a service in this process.
    pub(crate) async fn link(&self) -> Result<Rc<Link>> {
        if let Some(link) = &*self.link.borrow() {
            return Ok(Rc::clone(link));
        }
        let link = match Record::find(&self.home).await? {
            Some(record) => Link::Daemon(Remote::new(record, self.environment.token())?),
            None => self.own_link().await?,
        };
        Ok(Rc::clone(self.link.borrow_mut().insert(Rc::new(link))))
    }

    async fn own_link(&self) -> Result<Link> {
        let (service, store) = self.host(Role::Command).await?;
        Ok(Link::Own(service, store, Caller::master()))
    }

    /// Carries out the next operations in this process, even if a daemon is running.
    pub(crate) async fn bypass_daemon(&self) -> Result<()> {
        self.disconnect().await;
        self.link.replace(Some(Rc::new(self.own_link().await?)));
        Ok(())
    }

    pub(crate) async fn is_using_daemon(&self) -> Result<bool> {
        Ok(self.link().await?.daemon().is_some())
    }

    /// Lets go of a link that is no longer the right one, since a daemon has started or stopped.
    pub(crate) async fn notice_daemon(&self) -> Result<()> {
        let running = Record::find(&self.home).await?;
        let is_stale =
            self.link.borrow().as_ref().is_some_and(|link| link.daemon() != running.as_ref());
        if is_stale {
            self.disconnect().await;
        }
        Ok(())
    }

    /// All that matters is committed by now, so a failure here loses nothing.
    pub(crate) async fn disconnect(&self) {
        let link = self.link.take().and_then(Rc::into_inner);
        if let Some(Link::Own(service, store, _)) = link {
            service.begin_to_stop(true);
            service.stopped().await;
            drop(service);
            if let Err(error) = store.close().await {
                self.screen.warning(&error);
            }
        }
    }

    pub(crate) async fn call<O: Perform>(&self, operation: O) -> Result<O::Reply> {
        self.link().await?.call(operation).await
    }

    /// Up to `most` items of a list, and whether it has more. `page` asks for the one at a cursor.
    pub(crate) async fn list<O: Perform<Reply = Page<T>>, T>(
        &self,
        most: usize,
        page: impl Fn(Option<String>) -> O,
    ) -> Result<(Vec<T>, bool)> {
        let Page { mut items, mut next_cursor } = self.call(page(None)).await?;
        while items.len() < most && next_cursor.is_some() {
            let next = self.call(page(next_cursor)).await?;
            items.extend(next.items);
            next_cursor = next.next_cursor;
        }
        let has_more = next_cursor.is_some() || items.len() > most;
        items.truncate(most);
        Ok((items, has_more))
    }

    /// A whole list.
    pub(crate) async fn all<O: Perform<Reply = Page<T>>, T>(
        &self,
        page: impl Fn(Option<String>) -> O,
    ) -> Result<Vec<T>> {
        Ok(self.list(usize::MAX, page).await?.0)
    }
}
