//! Tokens. A secret has 256 random bits, so a plain hash is enough to keep it.

use fixseal_client::api::{NewToken, Role, Token, TokenRequest};
use fixseal_project::random_hex;
use fixseal_proof::Digest;
use rusqlite::{OptionalExtension, Row};

use super::{Store, variant};
use crate::{Failure, Result, now};

const MAX_NAME_BYTES: usize = 64;

/// Whoever showed a token that is not revoked.
#[derive(Debug, Clone)]
pub(crate) struct Caller {
    pub(crate) id: i64,
    pub(crate) token: Token,
    /// The hash of the session, where a browser showed that in place of the token.
    pub(super) session: Option<String>,
}

impl Store {
    pub(crate) fn create_token(&self, TokenRequest { name, role }: TokenRequest) -> Result<NewToken> {
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._@-".contains(&byte));
        if !is_plain || name.len() > MAX_NAME_BYTES || !name.starts_with(|first: char| first.is_ascii_alphanumeric()) {
            let rule = "a token's name is up to 64 letters, digits and `._@-`, and begins with a letter or a digit";
            return Err(Failure::new("usage", rule));
        }
        let token = format!("fxs_{}", random_hex::<32>());
        let sql = "insert into tokens (name, role, hash, created_at) values (?, ?, ?, ?) on conflict do nothing";
        match self.with(|db| db.execute(sql, (&name, role.name(), hash(&token), now())))? {
            0 => Err(Failure::new("name_taken", format!("there is a token {name:?} already; revoke it first"))),
            _ => Ok(NewToken { name, role, token }),
        }
    }

    /// Makes one only if there has never been an admin.
    pub(crate) fn first_admin_token(&self) -> Result<Option<NewToken>> {
        let tokens = self.tokens()?;
        if tokens.iter().any(|token| token.role == Role::Admin) {
            return Ok(None);
        }
        let is_taken = tokens.iter().any(|token| token.name == "admin");
        let name = if is_taken { format!("admin-{}", random_hex::<2>()) } else { "admin".to_owned() };
        self.create_token(TokenRequest { name, role: Role::Admin }).map(Some)
    }

    pub(crate) fn tokens(&self) -> Result<Vec<Token>> {
        self.with(|db| db.prepare("select * from tokens order by id")?.query_map((), token)?.collect())
    }

    pub(crate) fn revoke_token(&self, name: &str) -> Result<Token> {
        let sql = "update tokens set revoked_at = ? where name = ? and revoked_at is null returning *";
        let revoked = self.with(|db| db.query_row(sql, (now(), name), token).optional())?;
        revoked.ok_or_else(|| Failure::new("unknown_token", format!("no token in use has the name {name:?}")))
    }

    pub(crate) fn caller(&self, secret: &str) -> Result<Option<Caller>> {
        let sql = "select * from tokens where hash = ? and revoked_at is null";
        let caller = |row: &Row| Ok(Caller { id: row.get("id")?, token: token(row)?, session: None });
        self.with(|db| db.prepare_cached(sql)?.query_row([hash(secret)], caller).optional())
    }

    pub(crate) fn is_revoked(&self, caller: &Caller) -> Result<bool> {
        if let Some(hash) = &caller.session {
            return Ok(self.session_with_hash(hash)?.is_none());
        }
        self.with(|db| {
            db.prepare_cached("select 1 from tokens where id = ? and revoked_at is not null")?.exists([caller.id])
        })
    }
}

pub(super) fn token(row: &Row) -> rusqlite::Result<Token> {
    Ok(Token {
        name: row.get("name")?,
        role: variant(row, "role")?,
        created_at: row.get("created_at")?,
        revoked_at: row.get("revoked_at")?,
    })
}

pub(super) fn hash(secret: &str) -> String {
    Digest::of(secret).to_string()
}
