//! A lease is a row with a random token. One task renews all of a store's, and only the database's
//! clock says when one has run out.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use mia_errors::{NamedError, Result, names};
use mia_runtime::support::lock;
use mia_runtime::{Lease, StreamId};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep};

use crate::database::{Database, Parameters};
use crate::key::{self, Key};
use crate::migrations::FORMAT;

const RENEWALS_PER_TERM: u32 = 5;

/// Nobody can renew while the server is down, so a restart gives every owner a new term.
/// `$2` is there already if the answer to an earlier attempt was lost.
const TAKE: &str = "
    INSERT INTO mia_leases AS held (key, token, pid, client, renewed_at, term)
    SELECT $3::bytea, $2::bigint, $4::bigint, inet_client_addr(), clock_timestamp(),
        make_interval(secs => $5)
    WHERE mia_accepts($1)
    ON CONFLICT (key) DO UPDATE SET token = $2, pid = $4, client = excluded.client,
        renewed_at = clock_timestamp(), term = excluded.term
    WHERE held.token IN ($2, $6::bigint)
        OR greatest(held.renewed_at, pg_postmaster_start_time()) + held.term < clock_timestamp()
    RETURNING true";

const OWNER: &str = "
    SELECT pid, format('process %s%s, until %s s after it was last heard from',
        pid, ' at ' || host(client), extract(epoch FROM term)::integer)
    FROM mia_leases WHERE mia_accepts($1) AND key = $2";

/// A lease that ran out, and that nobody took, is as good as ever.
const RENEW: &str = "
    UPDATE mia_leases SET renewed_at = clock_timestamp()
    WHERE mia_accepts($1) AND token = ANY ($2) RETURNING token";

const RELEASE: &str = "DELETE FROM mia_leases WHERE mia_accepts($1) AND token = $2";

pub(crate) struct Leases {
    database: Arc<Database>,
    term: Duration,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The latest lease that this store got on each stream.
    claims: HashMap<Key, Claim>,
    renewer: Option<JoinHandle<()>>,
}

struct Claim {
    token: i64,
    standing: Standing,
}

#[derive(Clone, Copy)]
enum Standing {
    Confirmed(Instant),
    Lost,
    /// Given up here, while its row may still be there.
    Abandoned,
}

impl Leases {
    pub(crate) fn new(database: Arc<Database>, term: Duration) -> Arc<Self> {
        Arc::new(Self {
            database,
            term,
            state: Mutex::default(),
        })
    }

    /// The token that an append to this stream must show.
    pub(crate) fn fence(&self, key: &Key) -> Option<i64> {
        self.claim(key)
            .filter(|(_, standing)| !matches!(standing, Standing::Abandoned))
            .map(|(token, _)| token)
    }

    pub(crate) async fn take(self: &Arc<Self>, key: Key, stream: &StreamId) -> Result<RowLease> {
        let abandoned = self
            .claim(&key)
            .filter(|(_, standing)| matches!(standing, Standing::Abandoned))
            .map(|(token, _)| token);
        // Made first, so that a caller who stops waiting leaves no row behind.
        let mut lease = RowLease {
            leases: Arc::clone(self),
            key,
            token: key::random(),
            may_have_row: true,
        };
        let parameters: Parameters<'_> = &[
            &FORMAT,
            &lease.token,
            &lease.key,
            &i64::from(std::process::id()),
            &self.term.as_secs_f64(),
            &abandoned,
        ];
        if self.database.query(TAKE, parameters).await?.is_empty() {
            lease.may_have_row = false;
            return Err(self.leased(&lease.key, stream).await?);
        }
        let claim = Claim {
            token: lease.token,
            standing: Standing::Confirmed(Instant::now()),
        };
        let mut state = lock(&self.state);
        state.claims.insert(lease.key.clone(), claim);
        if state.renewer.as_ref().is_none_or(JoinHandle::is_finished) {
            state.renewer = Some(tokio::spawn(Arc::clone(self).keep_renewing()));
        }
        Ok(lease)
    }

    fn claim(&self, key: &Key) -> Option<(i64, Standing)> {
        let state = lock(&self.state);
        state.claims.get(key).map(|it| (it.token, it.standing))
    }

    async fn leased(&self, key: &Key, stream: &StreamId) -> Result<NamedError> {
        let rows = self.database.query(OWNER, &[&FORMAT, key]).await?;
        let (pid, owner) = self.database.pair::<i64, String>(&rows)?.unzip();
        let owner = owner.as_deref().unwrap_or("another owner");
        let message = format!("`{stream}` is in use by {owner}; wait for it to finish, or stop it");
        Ok(NamedError::new(names::store::LEASED, message)
            .with("stream", stream)
            .with("pid", pid))
    }

    async fn keep_renewing(self: Arc<Self>) {
        loop {
            sleep(self.term / RENEWALS_PER_TERM).await;
            let Some(tokens) = self.tokens_to_renew() else {
                return;
            };
            let parameters: Parameters<'_> = &[&FORMAT, &Vec::from_iter(&tokens)];
            // An outage ends no lease by itself. Its owner learns of it from its next append.
            let Ok(rows) = self.database.urgent_query(RENEW, parameters).await else {
                continue;
            };
            let renewed: HashSet<i64> = rows.iter().flat_map(|row| row.try_get(0)).collect();
            for claim in lock(&self.state).claims.values_mut() {
                if claim.is_confirmed() && renewed.contains(&claim.token) {
                    claim.standing = Standing::Confirmed(Instant::now());
                } else if claim.is_confirmed() && tokens.contains(&claim.token) {
                    claim.standing = Standing::Lost;
                }
            }
        }
    }

    /// With none, the renewer retires, under the lock that the next lease starts one with.
    fn tokens_to_renew(&self) -> Option<HashSet<i64>> {
        let mut state = lock(&self.state);
        let confirmed = state.claims.values().filter(|claim| claim.is_confirmed());
        let tokens: HashSet<_> = confirmed.map(|claim| claim.token).collect();
        if tokens.is_empty() {
            state.renewer = None;
            return None;
        }
        Some(tokens)
    }

    fn abandon(&self, key: &Key, token: i64) {
        let mut state = lock(&self.state);
        if let Some(claim) = state.claims.get_mut(key).filter(|it| it.token == token) {
            claim.standing = Standing::Abandoned;
        }
    }

    async fn release(&self, key: &Key, token: i64) -> Result<()> {
        self.abandon(key, token);
        let released = self.database.query(RELEASE, &[&FORMAT, &token]).await;
        let mut state = lock(&self.state);
        if state.claims.get(key).is_some_and(|it| it.token == token) {
            state.claims.remove(key);
        }
        released.map(drop)
    }
}

impl Claim {
    fn is_confirmed(&self) -> bool {
        matches!(self.standing, Standing::Confirmed(_))
    }
}

pub(crate) struct RowLease {
    leases: Arc<Leases>,
    key: Key,
    token: i64,
    may_have_row: bool,
}

#[async_trait]
impl Lease for RowLease {
    /// In a short outage it stays true, and the append's fence decides.
    fn is_held(&self) -> bool {
        let doubt = self.leases.term + self.leases.database.patience;
        matches!(
            self.leases.claim(&self.key),
            Some((token, Standing::Confirmed(at))) if token == self.token && at.elapsed() < doubt
        )
    }

    async fn release(mut self: Box<Self>) -> Result<()> {
        let released = self.leases.release(&self.key, self.token).await;
        self.may_have_row = false;
        released
    }
}

impl Drop for RowLease {
    fn drop(&mut self) {
        if !self.may_have_row {
            return;
        }
        let (leases, token) = (Arc::clone(&self.leases), self.token);
        let key = std::mem::take(&mut self.key);
        leases.abandon(&key, token);
        // If this cannot run, or fails, the lease runs out.
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(async move { leases.release(&key, token).await });
        }
    }
}
