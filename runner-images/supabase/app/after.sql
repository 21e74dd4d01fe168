-- Lets tests put the database back as the migrations left it. Run as postgres, since it fires the project's triggers.
create schema fixseal_app;

create table fixseal_app.saved as
select c.oid::regclass as original, 'fixseal_app.rows_' || c.oid as copy,
  (select string_agg(quote_ident(attname), ', ') from pg_attribute
   where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = '') as columns
from pg_class c
where c.relkind = 'r' and c.relpersistence <> 't' and pg_has_role(c.relowner, 'usage')
  and c.relnamespace <> 'fixseal_app'::regnamespace;

do $$
declare
  it record;
begin
  for it in select * from fixseal_app.saved where columns is not null loop
    execute format('create table %s as select %s from only %s', it.copy, it.columns, it.original);
  end loop;
end $$;

create procedure fixseal_app.restore() language plpgsql set session_replication_role = replica as $$
declare
  it record;
begin
  for it in select * from fixseal_app.saved where columns is not null loop
    execute format('delete from only %s', it.original);
    execute format('insert into %s (%s) overriding system value table %s', it.original, it.columns, it.copy);
  end loop;
end $$;

create table fixseal_app.users (name text, id uuid, email text, password text);

-- Lets the users sign in.
create procedure fixseal_app.admit() language sql set session_replication_role = replica as $$
  update auth.users u
  set encrypted_password = extensions.crypt(it.password, extensions.gen_salt('bf', 4)),
    email_confirmed_at = coalesce(email_confirmed_at, now()), updated_at = coalesce(updated_at, now())
  from fixseal_app.users it where it.id = u.id;
$$;

create procedure fixseal_app.add_users() language sql as $$
  insert into auth.users (id, aud, role, email, raw_user_meta_data, raw_app_meta_data, email_confirmed_at, created_at)
  select id, 'authenticated', 'authenticated', email,
    jsonb_build_object('name', name, 'full_name', name, 'username', name, 'user_name', name),
    '{"provider": "email"}', now(), now()
  from fixseal_app.users order by name;
$$;

-- With the project's triggers, unless they refuse such a user.
create procedure fixseal_app.sign_up() language plpgsql as $$
begin
  begin
    call fixseal_app.add_users();
  exception when others then
    set local session_replication_role = replica;
    call fixseal_app.add_users();
    set local session_replication_role = origin;
  end;
  call fixseal_app.admit();
end $$;
