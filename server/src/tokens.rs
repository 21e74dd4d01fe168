//! Makes and revokes tokens: for an admin of the running service, or for the operator on its machine.

use fixseal_client::api::{NewToken, Token, TokenList, TokenRequest};
use fixseal_project::Home;

use crate::artifacts::Artifacts;
use crate::service::Service;
use crate::store::{Caller, Store};
use crate::{Result, log};

impl Service {
    /// The route has checked that `admin` is one.
    pub(crate) fn create_token(&self, request: TokenRequest, admin: &Caller) -> Result<NewToken> {
        let token = self.store.create_token(request)?;
        log(format!("token {} ({}) made by {}", token.name, token.role.name(), admin.token.name));
        Ok(token)
    }

    /// The route has checked that `admin` is one.
    pub(crate) fn revoke_token(&self, name: &str, admin: &Caller) -> Result<Token> {
        let token = self.store.revoke_token(name)?;
        log(format!("token {name} revoked by {}", admin.token.name));
        Ok(token)
    }
}

/// The tokens of the server that has this data folder, whether or not it runs.
pub struct Tokens(Store);

impl Tokens {
    pub fn open(home: &Home) -> Result<Self> {
        Ok(Self(Store::open(&Artifacts::create(home)?.database())?))
    }

    pub fn create(&self, request: TokenRequest) -> Result<NewToken> {
        self.0.create_token(request)
    }

    pub fn list(&self) -> Result<TokenList> {
        Ok(TokenList { tokens: self.0.tokens()? })
    }

    pub fn revoke(&self, name: &str) -> Result<Token> {
        self.0.revoke_token(name)
    }
}
