-- Each `record` is the JSON of the Rust type of the same name.

create table singletons (
    name text primary key,
    record text not null
) strict;

-- The value is bound to the bytes of `record`, and the other columns follow from those.
create table secrets (
    record text not null,
    wrapped_key blob not null,
    value blob not null,
    id text not null unique generated always as (record ->> 'id') stored,
    name text not null generated always as (record ->> 'name') stored,
    deleted_at text generated always as (record ->> 'deleted_at') stored
) strict;
create index secrets_by_name on secrets (name);

create table rules (
    id integer primary key autoincrement,
    record text not null
) strict;

create table sessions (
    holder text primary key,
    record text not null
) strict;

create table machines (
    holder text not null,
    key_hash text not null,
    record text not null,
    primary key (holder, key_hash)
) strict;

create table log (
    number integer primary key,
    entry text not null,
    hash text not null
) strict;

create table tips (
    holder text not null,
    conversation text not null,
    -- Empty for the tip at first use.
    secret_id text not null,
    time integer not null
) strict;
create index tips_by_holder on tips (holder, time);

create table notices (
    id integer primary key autoincrement,
    record text not null,
    attempts integer not null default 0,
    -- Until then, another process is sending it.
    taken_until integer not null default 0
) strict;
