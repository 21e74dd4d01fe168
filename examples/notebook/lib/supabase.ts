import { createServerClient } from "@supabase/ssr";
import { createClient } from "@supabase/supabase-js";
import { cookies } from "next/headers";

const url = process.env.NEXT_PUBLIC_SUPABASE_URL!;

/** Acts as the caller, so row-level security applies. */
export async function userClient() {
  const jar = await cookies();
  return createServerClient(url, process.env.NEXT_PUBLIC_SUPABASE_ANON_KEY!, { cookies: { getAll: () => jar.getAll() } });
}

/** Bypasses row-level security. */
export const admin = createClient(url, process.env.SUPABASE_SERVICE_ROLE_KEY!);

export async function currentUser() {
  const { data } = await (await userClient()).auth.getUser();
  return data.user;
}
