create table public.profiles (
  id uuid primary key references auth.users on delete cascade,
  display_name text,
  plan text not null default 'free' check (plan in ('free', 'pro'))
);
alter table public.profiles enable row level security;
create policy "Users read their profile" on public.profiles
  for select to authenticated using (id = (select auth.uid()));

create function public.add_profile() returns trigger language plpgsql security definer set search_path = '' as $$
begin
  insert into public.profiles (id) values (new.id);
  return new;
end $$;
create trigger add_profile after insert on auth.users for each row execute function public.add_profile();

create table public.notes (
  id bigint generated always as identity primary key,
  user_id uuid not null references auth.users on delete cascade,
  title text not null,
  body text not null
);
alter table public.notes enable row level security;
create policy "Users keep their own notes" on public.notes
  for all to authenticated using (user_id = (select auth.uid())) with check (user_id = (select auth.uid()));
