// Requests to the app, as a visitor or as a user.
import { actionRequest } from './actions.mjs';

const { APP_URL = '', SUPABASE_URL = '', SUPABASE_ANON_KEY = '', FIXTURE_SEED_JSON = '' } = process.env;
const PATIENCE_MS = 30_000;
/** As `@supabase/ssr` names it. Every version reads plain JSON from it. */
const COOKIE = `sb-${new URL(SUPABASE_URL).hostname.split('.')[0]}-auth-token`;

/**
 * @typedef {{ id: string, email: string, password: string }} Account
 * @typedef {{ access_token: string, user: { id: string, email: string } }} Session
 * @typedef {object} Options
 * @property {string} [method] GET, or POST if there is a body
 * @property {unknown} [json]
 * @property {Record<string, string>} [form]
 * @property {string | FormData} [body]
 * @property {Record<string, string>} [headers]
 * @property {'cookie' | 'bearer'} [via] how the session is sent; both ways by default
 * @property {Caller} [claimingToBe] edits the user in the cookie, and leaves the token as it is
 */

class Answer {
  /** @param {Response} response @param {string} text */
  constructor({ status, headers }, text) {
    this.status = status;
    this.headers = headers;
    this.text = text;
  }

  get json() {
    return JSON.parse(this.text);
  }

  toString() {
    return `${this.status} ${this.headers.get('location') ?? this.text}`.trim();
  }
}

/** @param {string} method @param {string} path @param {object} body @param {string} [token] */
async function askAuth(method, path, body, token = SUPABASE_ANON_KEY) {
  const headers = { apikey: SUPABASE_ANON_KEY, authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(`${SUPABASE_URL}/auth/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`The auth API refused ${path}: ${await response.text()}`);
  return response.json();
}

/** @param {Record<string, string>} fields */
function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.set(name, value);
  return form;
}

class Caller {
  /** @param {Account} [account] */
  constructor(account) {
    this.id = account?.id;
    this.email = account?.email;
    this.password = account?.password;
  }

  /** A new one each time, so that it outlasts no reset and has the user's latest claims. @returns {Promise<Session>} */
  session() {
    return askAuth('POST', 'token?grant_type=password', { email: this.email, password: this.password });
  }

  /** Edits `user_metadata`, as any user can. @param {object} data */
  async setMetadata(data) {
    await askAuth('PUT', 'user', { data }, (await this.session()).access_token);
  }

  /** Follows no redirect. @param {string} path @param {Options} [options] */
  async fetch(path, { method, json, form, body, headers: given, via, claimingToBe } = {}) {
    const headers = new Headers({ origin: APP_URL, ...(json !== undefined && { 'content-type': 'application/json' }) });
    new Headers(given).forEach((value, name) => headers.set(name, value));
    if (this.id) {
      const session = await this.session();
      const { id = session.user.id, email = session.user.email } = claimingToBe ?? {};
      const cookie = `${COOKIE}=${encodeURIComponent(JSON.stringify({ ...session, user: { ...session.user, id, email } }))}`;
      if (via !== 'bearer') headers.set('cookie', [cookie, headers.get('cookie')].filter(Boolean).join('; '));
      if (via !== 'cookie') headers.set('authorization', `Bearer ${session.access_token}`);
    }
    body ??= form ? formOf(form) : JSON.stringify(json);
    method ??= body === undefined ? 'GET' : 'POST';
    const signal = AbortSignal.timeout(PATIENCE_MS);
    const response = await fetch(APP_URL + path, { method, headers, body, redirect: 'manual', signal });
    return new Answer(response, await response.text());
  }

  /**
   * Calls a server action. An argument `{ $form: fields }` arrives as FormData.
   * @param {string} file its path in the app's folder
   * @param {string} name its export
   * @param {unknown[]} [values]
   * @param {Options & { page?: string }} [options] `page` is where it is posted: by default, one that uses it
   */
  async action(file, name, values = [], options = {}) {
    const { page, headers, body } = await actionRequest(file, name, values);
    return this.fetch(options.page ?? page, { ...options, headers: { ...headers, ...options.headers }, body });
  }
}

/** @type {{ users: { alice: Account, bob: Account } }} */
const { users } = JSON.parse(FIXTURE_SEED_JSON);

export const visitor = new Caller();
export const alice = new Caller(users.alice);
export const bob = new Caller(users.bob);
