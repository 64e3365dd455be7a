//! The editor's requests to the model, and what they have cost.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use chrono::Utc;
use parking_lot::Mutex;

use crate::config::{Config, Llm};
use crate::dialect::{Billing, Tokens};
use crate::llm::{ChatClient, ChatError, Prompt, Reply};
use crate::prices::{Pricing, amount};
use crate::query::nanoseconds_of;
use crate::service::wording::{counted, digits};

pub struct Model<'a> {
    client: Arc<ChatClient>,
    name: String,
    pricing: Pricing,
    interrupted: &'a AtomicBool,
    /// One for each request that may have been billed; `None` where the server did not count its tokens.
    used: Mutex<Vec<Option<Tokens>>>,
}

impl<'a> Model<'a> {
    pub fn new(config: &Config, settings: &Llm, interrupted: &'a AtomicBool) -> Result<Self> {
        Ok(Self {
            client: Arc::new(ChatClient::new(settings)?),
            name: settings.model.clone(),
            pricing: Pricing::new(config),
            interrupted,
            used: Mutex::default(),
        })
    }

    /// Only a real request shows that the address, the key and the model's name are all right.
    pub fn check_that_it_answers(&self) -> Result<(), ChatError> {
        let system = "This is a test of the connection.".into();
        self.ask(&Prompt { system, user: "Reply with OK.".into(), schema: None }).map(drop)
    }

    /// Asks once more if the reply is lost on the way.
    pub fn ask(&self, prompt: &Prompt) -> Result<Reply, ChatError> {
        match self.ask_once(prompt) {
            Err(ChatError::Lost(_)) => self.ask_once(prompt),
            result => result,
        }
    }

    fn ask_once(&self, prompt: &Prompt) -> Result<Reply, ChatError> {
        let result = self.client.ask_until_stopped(prompt, self.interrupted);
        match &result {
            Ok(reply) => self.used.lock().push(reply.tokens),
            Err(ChatError::Lost(_) | ChatError::TimedOut(_) | ChatError::Cancelled) => {
                self.used.lock().push(None)
            }
            Err(_) => {}
        }
        result
    }

    /// Such as "So far gpt-4o has used 1,200 tokens, for 0.0045 USD."
    pub fn describe_use(&self) -> String {
        let used = self.used.lock();
        let known: Vec<Tokens> = used.iter().flatten().copied().collect();
        if known.is_empty() {
            return format!("The server does not say how many tokens {} has used.", self.name);
        }
        let tokens = known.iter().flat_map(|it| [it.input, it.output]).flatten().fold(0, u64::saturating_add);
        let mut sentence = format!("So far {} has used {}", self.name, counted(tokens, "token"));
        match self.describe_cost(&known) {
            Some(cost) => sentence += &format!(", for {cost}."),
            None => sentence += "; [prices] has no price for it.",
        }
        if known.len() < used.len() {
            let requests = counted(used.len() - known.len(), "request");
            sentence += &format!(" That leaves out {requests}, for which the server gave no count.");
        }
        sentence
    }

    fn describe_cost(&self, requests: &[Tokens]) -> Option<String> {
        let now = nanoseconds_of(Utc::now());
        let mut billionths: u64 = 0;
        for tokens in requests {
            let cost = self.pricing.cost_of_call(Some(&self.name), &Billing::AsAsked, now, *tokens)?;
            billionths = billionths.saturating_add(cost);
        }
        let figure = if billionths == 0 { "0".into() } else { digits(amount(billionths), 2) };
        Some(match self.pricing.currency() {
            Some(currency) => format!("{figure} {currency}"),
            None => format!("a cost of {figure}"),
        })
    }
}
