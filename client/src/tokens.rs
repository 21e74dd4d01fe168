//! An admin's calls about tokens.

use std::time::Duration;

use reqwest::Method;

use crate::api::{NewToken, Token, TokenList, TokenRequest};
use crate::{Result, Server};

const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

impl Server {
    pub async fn create_token(&self, request: &TokenRequest) -> Result<NewToken> {
        self.line.once(self.line.request(Method::POST, &["tokens"]).timeout(TIME_TO_ANSWER).json(request)).await
    }

    pub async fn tokens(&self) -> Result<TokenList> {
        self.line.once(self.line.request(Method::GET, &["tokens"]).timeout(TIME_TO_ANSWER)).await
    }

    pub async fn revoke_token(&self, name: &str) -> Result<Token> {
        self.line.once(self.line.request(Method::DELETE, &["tokens", name]).timeout(TIME_TO_ANSWER)).await
    }
}
