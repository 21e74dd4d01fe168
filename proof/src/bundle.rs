//! The signed form of a record: a DSSE envelope in a Sigstore bundle, as cosign reads it.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::statement::{PREDICATE_TYPE, STATEMENT_TYPE, Statement};
use crate::{Digest, PublicKey, Record, SigningKey};

const MEDIA_TYPE: &str = "application/vnd.dev.sigstore.bundle.v0.3+json";
const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

#[derive(Debug, thiserror::Error)]
pub enum BundleError {
    #[error("it is not a fixseal proof ({0})")]
    Malformed(String),
    #[error("it has the format {0}, and this fixseal reads {PREDICATE_TYPE}")]
    OtherFormat(String),
    #[error("it is signed by {0}, which is not a trusted key")]
    UntrustedKey(String),
    #[error("its signature does not match its content, so it was changed after signing")]
    BadSignature,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Bundle {
    media_type: String,
    verification_material: Material,
    dsse_envelope: Envelope,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Material {
    public_key: Hint,
}

#[derive(Serialize, Deserialize)]
struct Hint {
    hint: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Envelope {
    payload: String,
    payload_type: String,
    signatures: [Signature; 1],
}

#[derive(Serialize, Deserialize)]
struct Signature {
    sig: String,
    keyid: String,
}

impl Bundle {
    pub fn sign(record: &Record, key: &SigningKey) -> Self {
        Self::of(&Statement::about(record), key)
    }

    /// Signs a record that is no proof, about one tree.
    pub fn sign_as(predicate_type: &str, tree: Digest, record: &impl Serialize, key: &SigningKey) -> Self {
        Self::of(&Statement::new(predicate_type, [("tree", tree)], record), key)
    }

    fn of(statement: &Statement<impl Serialize>, key: &SigningKey) -> Self {
        let payload = serde_json::to_vec(statement).expect("a record is plain data");
        let keyid = key.public().id();
        let sig = STANDARD.encode(key.sign(&signed_bytes(PAYLOAD_TYPE, &payload)));
        Self {
            media_type: MEDIA_TYPE.to_owned(),
            verification_material: Material { public_key: Hint { hint: keyid.clone() } },
            dsse_envelope: Envelope {
                payload: STANDARD.encode(payload),
                payload_type: PAYLOAD_TYPE.to_owned(),
                signatures: [Signature { sig, keyid }],
            },
        }
    }

    pub fn parse(json: &str) -> Result<Self, BundleError> {
        serde_json::from_str(json).map_err(malformed)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("a bundle is plain data") + "\n"
    }

    /// The key that the bundle says signed it. Only `verify` makes that more than a claim.
    pub fn key_id(&self) -> &str {
        &self.dsse_envelope.signatures[0].keyid
    }

    pub fn verify(&self, trusted: &[PublicKey]) -> Result<Record, BundleError> {
        self.check_signature(trusted)?;
        self.unverified()
    }

    /// For a caller that has the record already.
    pub fn check_signature(&self, trusted: &[PublicKey]) -> Result<(), BundleError> {
        let envelope = &self.dsse_envelope;
        let key = trusted.iter().find(|key| key.id() == self.key_id());
        let key = key.ok_or_else(|| BundleError::UntrustedKey(self.key_id().to_owned()))?;
        let decode = |text| STANDARD.decode(text).map_err(|_| BundleError::BadSignature);
        let (payload, signature) = (decode(&envelope.payload)?, decode(&envelope.signatures[0].sig)?);
        if !key.verifies(&signed_bytes(&envelope.payload_type, &payload), &signature) {
            return Err(BundleError::BadSignature);
        }
        Ok(())
    }

    /// The record as it claims to be, for display.
    pub fn unverified(&self) -> Result<Record, BundleError> {
        self.unverified_as(PREDICATE_TYPE)
    }

    /// The same, for what [`Self::sign_as`] signed.
    pub fn unverified_as<R: DeserializeOwned>(&self, predicate_type: &str) -> Result<R, BundleError> {
        if self.dsse_envelope.payload_type != PAYLOAD_TYPE {
            return Err(BundleError::OtherFormat(self.dsse_envelope.payload_type.clone()));
        }
        let payload = STANDARD.decode(&self.dsse_envelope.payload).map_err(malformed)?;
        let header: Statement<IgnoredAny> = serde_json::from_slice(&payload).map_err(malformed)?;
        if header.kind != STATEMENT_TYPE || header.predicate_type != predicate_type {
            return Err(BundleError::OtherFormat(header.predicate_type));
        }
        Ok(serde_json::from_slice::<Statement<R>>(&payload).map_err(malformed)?.predicate)
    }
}

fn malformed(error: impl ToString) -> BundleError {
    BundleError::Malformed(error.to_string())
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len()).as_bytes(), payload].concat()
}
