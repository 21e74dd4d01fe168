import { admin, currentUser } from "@/lib/supabase";

export async function GET(_request: Request, { params }: { params: Promise<{ id: string }> }) {
  const user = await currentUser();
  if (!user) return Response.json({ error: "Sign in first" }, { status: 401 });

  const { id } = await params;
  const { data: note } = await admin
    .from("notes")
    .select("id, title, body")
    .eq("id", id)
    .maybeSingle();
  return note ? Response.json(note) : Response.json({ error: "No such note" }, { status: 404 });
}
