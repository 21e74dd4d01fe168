import { userClient } from "@/lib/supabase";

export default async function Notes() {
  const { data: notes } = await (await userClient()).from("notes").select("id, title");
  return <ul>{notes?.map((note) => <li key={note.id}>{note.title}</li>)}</ul>;
}
