// Supabase's REST and auth APIs, served by @supabase/lite as a library. Its command would send telemetry, and
// would take a request without a key for the service's own.
import { serve } from '@hono/node-server';
import { App } from '@supabase/lite';
import { createPostgresConnection } from '@supabase/lite/postgres';
import { SignJWT, decodeJwt } from 'jose';

const { SUPABASE_URL = '', SUPABASE_DB_URL = '', SUPABASE_JWT_SECRET = '', SCHEMAS = '[]' } = process.env;

/** Each API has a role of its own, as on Supabase. Neither owns the project's tables. @param {string} role */
function api(role) {
  const url = Object.assign(new URL(SUPABASE_DB_URL), { username: role });
  const connection = createPostgresConnection({ url: url.href, postgresOptions: { max: 8, onnotice() {} } });
  // Left to find this out, lite grants every table to the API's roles, which undoes a REVOKE. In a database with no
  // row-level security, it would not take the caller's role at all.
  connection.rlsState = 'active';
  return new App({
    connection,
    api: { schemas: JSON.parse(SCHEMAS) },
    auth: {
      enabled: true,
      jwt_secret: SUPABASE_JWT_SECRET,
      publishable_key: process.env.SUPABASE_ANON_KEY,
      secret_key: process.env.SUPABASE_SERVICE_ROLE_KEY,
      enable_signup: true,
      email: { enable_confirmations: false },
    },
  });
}

/** Policies and `getClaims()` read claims that lite leaves out of its tokens. @param {Response} response */
async function withAllClaims(response) {
  const session = await response.clone().json().catch(() => null);
  if (!session?.access_token || !session.user) return response;
  const { app_metadata, user_metadata, phone, is_anonymous } = session.user;
  const claims = { ...decodeJwt(session.access_token), app_metadata, user_metadata, phone, is_anonymous, aal: 'aal1' };
  const token = new SignJWT(claims).setProtectedHeader({ alg: 'HS256', typ: 'JWT' });
  const access_token = await token.sign(new TextEncoder().encode(SUPABASE_JWT_SECRET));
  return Response.json({ ...session, access_token }, { status: response.status });
}

const [rest, auth] = [api('authenticator'), api('supabase_auth_admin')];

/** @param {Request} request */
async function answer(request) {
  const path = new URL(request.url).pathname;
  if (path.startsWith('/rest/v1')) return rest.fetch(request);
  if (path.startsWith('/auth/v1') && !path.startsWith('/auth/v1/admin')) return withAllClaims(await auth.fetch(request));
  const message = `The sandbox does not serve ${request.method} ${path}: it has no storage, realtime, functions or admin API`;
  console.log(message);
  return Response.json({ message }, { status: 501 });
}

const { hostname, port } = new URL(SUPABASE_URL);
serve({ fetch: answer, hostname, port: Number(port), overrideGlobalObjects: false });
