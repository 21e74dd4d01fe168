-- Makes the platform ready for the APIs, as the superuser and before any of the project's SQL.
set event_triggers = off;

alter role authenticator login;
alter role supabase_auth_admin login;
-- @supabase/lite finds tables through information_schema, which shows only those that a role has rights on.
grant anon, authenticated, service_role to authenticator with inherit true;

-- Where lite's auth tables differ from Supabase's.
alter table auth.refresh_tokens alter id drop default, alter id type text;
alter table auth.sessions add refresh_token_hmac_key text, add refresh_token_counter bigint, add scopes text;
