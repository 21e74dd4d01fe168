//! What a scan needs of `supabase/config.toml`.

use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Config {
    pub(super) api: ApiConfig,
    pub(super) db: DbConfig,
}

#[derive(Default, Deserialize)]
pub(super) struct ApiConfig {
    pub(super) schemas: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct DbConfig {
    pub(super) migrations: MigrationsConfig,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct MigrationsConfig {
    pub(super) schema_paths: Vec<String>,
}
