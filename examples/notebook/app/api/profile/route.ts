import { admin, currentUser } from "@/lib/supabase";

export async function PATCH(request: Request) {
  const user = await currentUser();
  if (!user) return Response.json({ error: "Sign in first" }, { status: 401 });

  const changes: { display_name: string } = await request.json();
  const { error } = await admin.from("profiles").update(changes).eq("id", user.id);
  return new Response(null, { status: error ? 400 : 204 });
}
