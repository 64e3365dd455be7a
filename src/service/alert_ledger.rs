//! Reading and changing the store's ledger of alerts.

use anyhow::Result;
use tracing::warn;

use super::front::Service;
use crate::analysis::alerts::Ledger;
use crate::config::Alert;
use crate::detect::finding_id;
use crate::store::ALERTS_FILE;
use crate::text::Name;

/// It leaves the webhook out, so that waiting messages go to a corrected one.
pub fn ledger_key(alert: &Alert) -> Name {
    finding_id(&alert.trigger.to_string(), &alert.name, alert.agent.as_deref())
}

impl Service {
    pub(super) fn ledger(&self) -> Result<Ledger> {
        Ok(self.tables()?.of_store()?.spans.store.alerts()?.unwrap_or_default())
    }

    /// When another collector writes first, `change` is called again, perhaps on its own result.
    pub(super) fn change_ledger(&self, mut change: impl FnMut(&mut Ledger)) -> Result<()> {
        let store = &self.tables()?.of_store()?.spans.store;
        store.change_alerts(|json| {
            let old = json.map(serde_json::from_slice::<Ledger>).transpose().unwrap_or_else(|error| {
                warn!("{} is damaged ({error}); the alerts start afresh", store.name_of(ALERTS_FILE));
                None
            });
            let mut new = old.clone().unwrap_or_default();
            change(&mut new);
            if old.as_ref() == Some(&new) { Ok(None) } else { Ok(Some(serde_json::to_vec(&new)?)) }
        })
    }
}
